package provision

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of its error.
func (n RunNode) MarshalJSON() ([]byte, error) {
	type fields RunNode
	return json.Marshal(struct {
		fields
		Err string `json:",omitempty"`
	}{fields(n), fault.Text(n.Err)})
}

// MarshalJSON writes the fields, with the text of each error.
func (o StageOutcome) MarshalJSON() ([]byte, error) {
	type fields StageOutcome
	return json.Marshal(struct {
		fields
		Err     string `json:",omitempty"`
		UndoErr string `json:",omitempty"`
	}{fields(o), fault.Text(o.Err), fault.Text(o.UndoErr)})
}

// MarshalJSON writes the fields, with the text of each error.
func (s NodeStatus) MarshalJSON() ([]byte, error) {
	type fields NodeStatus
	return json.Marshal(struct {
		fields
		PowerErr string `json:",omitempty"`
		SSHErr   string `json:",omitempty"`
	}{fields(s), fault.Text(s.PowerErr), fault.Text(s.SSHErr)})
}
