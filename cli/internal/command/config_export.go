package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type configExport struct {
	Format string `arg:"" enum:"ansible,clustershell,genders,hosts,conman" help:"ansible, clustershell, genders, hosts or conman"`
	setArgument
}

func (*configExport) Help() string {
	return `With no nodes it exports the whole inventory. In Ansible and genders the groups of the default source
keep their names, and others are SOURCE_GROUP. What a format cannot hold is left out and named.`
}

func (*configExport) Examples() string {
	return "clusterctl config export ansible > hosts.yml\nclusterctl config export genders @rack:r01"
}

func (c *configExport) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteNodes(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	export, err := site.Export(ctx, cluster.ExportFormat(c.Format), nodes)
	if err != nil {
		return render.Result{}, err
	}
	for _, note := range export.Notes {
		s.note("%s", note)
	}
	return view.Export(export), nil
}
