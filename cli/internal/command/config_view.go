package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type configView struct {
	ShowSources bool `help:"List each value with its layer, file and line"`
}

func (*configView) Help() string {
	return "Nothing is decrypted, and the arguments of a password's command are hidden. For the inventory, see node list."
}

func (*configView) Examples() string {
	return "clusterctl config view\nclusterctl config view --show-sources --context north"
}

func (c *configView) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	if c.ShowSources {
		return view.Settings(site.Settings()), nil
	}
	merged := site.Merged()
	text := func(p *render.Printer) {
		if site.Context() != "" {
			p.Linef("# context %s, cluster %s", site.Context(), site.Name())
		}
		p.YAML(merged)
	}
	return render.Result{Value: merged, Text: text}, nil
}

type configExplain struct {
	Path string `arg:"" help:"A dotted path, such as fanout.max, or ssh for all below it"`
}

func (*configExplain) Examples() string {
	return "clusterctl config explain fanout.max\nclusterctl config explain 'naming.rules[0]'"
}

func (c *configExplain) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	settings, err := site.Explain(c.Path)
	return unlessNothing(settings, err, view.Explanation)
}

type configSchema struct {
	Kind string `arg:"" optional:"" help:"Config, Site, Cluster, NodeInventory, Workstation or Secret (default: any of them)"`
}

func (*configSchema) Examples() string { return "clusterctl config schema > clusterctl.schema.json" }

func (c *configSchema) Read(context.Context, *session) (render.Result, error) {
	schema, err := cluster.Schema(c.Kind)
	if err != nil {
		return render.Result{}, err
	}
	return render.Result{Value: schema, Text: func(p *render.Printer) { p.JSON(schema) }}, nil
}

type configContexts struct{}

func (*configContexts) Examples() string { return "clusterctl config contexts" }

func (*configContexts) Read(ctx context.Context, s *session) (render.Result, error) {
	o, err := s.options()
	if err != nil {
		return render.Result{}, err
	}
	contexts, err := cluster.Contexts(ctx, o)
	return unlessNothing(contexts, err, view.Contexts)
}
