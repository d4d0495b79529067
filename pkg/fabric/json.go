package fabric

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of the doubt.
func (id Identity) MarshalJSON() ([]byte, error) {
	type fields Identity
	return json.Marshal(struct {
		fields
		Doubt string `json:",omitempty"`
	}{fields(id), fault.Text(id.Doubt)})
}
