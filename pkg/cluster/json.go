package cluster

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of its error.
func (c SecretCheck) MarshalJSON() ([]byte, error) {
	type fields SecretCheck
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(c), fault.Text(c.Err)})
}
