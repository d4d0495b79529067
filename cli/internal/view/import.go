package view

import (
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// Import is the result of config import: a document that can be saved as it is.
func Import(inventory cluster.Import) render.Result {
	return render.Result{
		Value: inventory.JSON,
		Nodes: &inventory.Nodes,
		Text: func(p *render.Printer) {
			p.Copy(p.Line, "", strings.NewReader(inventory.YAML))
		},
	}
}
