package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/doctor"
)

// Check is the JSON of one of doctor's checks.
type Check struct {
	Role   string        `json:"role"`
	Check  string        `json:"check"`
	Status doctor.Status `json:"status"`
	Detail string        `json:"detail"`
	Fix    string        `json:"fix,omitempty"`
}

// Checks is the result of doctor. The fixes follow the table, where the eye ends up.
func Checks(report doctor.Report) render.Result {
	rows := make([]Check, len(report))
	table := render.NewTable("STATUS", "ROLE", "CHECK", "DETAIL")
	var fixes []string
	for i, c := range report {
		rows[i] = Check{Role: c.Role, Check: c.Name, Status: c.Status, Detail: c.Detail, Fix: c.Fix}
		table.Add(string(c.Status), c.Role, c.Name, c.Detail)
		fix := "  " + c.Role + ", " + c.Name + ": " + c.Fix
		if c.Fix != "" && (fixes == nil || fixes[len(fixes)-1] != fix) {
			fixes = append(fixes, fix)
		}
	}
	result := render.Result{Value: rows, Table: table}
	if fixes != nil {
		result.Text = render.Lines(append([]string{"", "To mend:"}, fixes...)).Text
	}
	return result
}
