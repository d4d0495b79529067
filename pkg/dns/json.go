package dns

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of its error.
func (a Address) MarshalJSON() ([]byte, error) {
	type fields Address
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(a), fault.Text(a.Err)})
}
