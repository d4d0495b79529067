package repair

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of the node's error.
func (n Node) MarshalJSON() ([]byte, error) {
	type fields Node
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(n), fault.Text(n.Err)})
}
