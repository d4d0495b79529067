package slurm

import (
	"encoding/json"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of each gap.
func (r JobReport) MarshalJSON() ([]byte, error) {
	var gaps []string
	for _, gap := range r.Gaps {
		gaps = append(gaps, fault.Text(gap))
	}
	type fields JobReport
	return json.Marshal(struct {
		fields
		Gaps []string `json:",omitempty"`
	}{fields(r), gaps})
}
