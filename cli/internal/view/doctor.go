package view

import (
	"slices"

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

func (c Check) cells(row *render.Row) {
	row.Cell("STATUS", string(c.Status))
	row.Cell("ROLE", c.Role)
	row.Cell("CHECK", c.Check)
	row.Cell("DETAIL", c.Detail)
}

// Checks is the result of doctor. The fixes follow the table, where the eye ends up.
func Checks(report doctor.Report) render.Result {
	rows := make([]Check, len(report))
	var fixes []string
	for i, c := range report {
		rows[i] = Check{Role: c.Role, Check: c.Name, Status: c.Status, Detail: c.Detail, Fix: c.Fix}
		if c.Fix != "" {
			fixes = append(fixes, "  "+c.Role+", "+c.Name+": "+c.Fix)
		}
	}
	fixes = slices.Compact(fixes)

	result := list(rows)
	if len(fixes) > 0 {
		result.Text = func(p *render.Printer) {
			p.Line("")
			p.Line("To mend:")
			for _, fix := range fixes {
				p.Line(fix)
			}
		}
	}
	return result
}
