package bmc

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of each error.
func (c Checkup) MarshalJSON() ([]byte, error) {
	type fields Checkup
	return json.Marshal(struct {
		fields
		BootErr   string `json:",omitempty"`
		HealthErr string `json:",omitempty"`
		LogErr    string `json:",omitempty"`
	}{fields(c), fault.Text(c.BootErr), fault.Text(c.HealthErr), fault.Text(c.LogErr)})
}
