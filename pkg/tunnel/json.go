package tunnel

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of the tunnel's flaw.
func (s Status) MarshalJSON() ([]byte, error) {
	type fields Status
	return json.Marshal(struct {
		fields
		Flaw string `json:",omitempty"`
	}{fields(s), fault.Text(s.Flaw)})
}
