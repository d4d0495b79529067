package timeline

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of its error.
func (g Gap) MarshalJSON() ([]byte, error) {
	type fields Gap
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(g), fault.Text(g.Err)})
}
