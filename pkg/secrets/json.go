package secrets

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of its error.
func (p Placement) MarshalJSON() ([]byte, error) {
	type fields Placement
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(p), fault.Text(p.Err)})
}
