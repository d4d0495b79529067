package status

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of its error.
func (r Reading[T]) MarshalJSON() ([]byte, error) {
	type fields Reading[T]
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(r), fault.Text(r.Err)})
}

// MarshalJSON writes the fields, with the text of its error.
func (l Login) MarshalJSON() ([]byte, error) {
	type fields Login
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(l), fault.Text(l.Err)})
}

// MarshalJSON writes the fields, with the text of its error.
func (g Gap) MarshalJSON() ([]byte, error) {
	type fields Gap
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(g), fault.Text(g.Err)})
}
