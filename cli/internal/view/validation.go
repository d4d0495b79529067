package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// Validation is the result of a configuration that has no problem.
func Validation(s cluster.Summary) render.Result {
	value := struct {
		Valid     bool     `json:"valid"`
		Files     []string `json:"files"`
		Documents int      `json:"documents"`
		Contexts  []string `json:"contexts"`
	}{true, s.Files, s.Documents, s.Contexts}
	return render.Result{
		Value: value,
		Text: func(p *render.Printer) {
			p.Linef("valid: %s in %s, %s", Count(s.Documents, "document"), Count(len(s.Files), "file"), Count(len(s.Contexts), "context"))
			if p.Wide {
				for _, file := range s.Files {
					p.Line("  " + file)
				}
			}
		},
	}
}
