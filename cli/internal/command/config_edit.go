package command

import (
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type configInit struct {
	Dir     nonBlank `arg:"" optional:"" help:"An empty or new directory (default: that of --config, or else ~/.config/clusterctl)"`
	Site    string   `placeholder:"NAME" help:"The name of the Site (default: site)"`
	Cluster string   `placeholder:"NAME" help:"The name of the Cluster and its context (default: cluster)"`
	Domain  string   `placeholder:"DOMAIN" help:"The DNS domain of the nodes"`
	Login   string   `placeholder:"HOST" help:"The login host; one with no dot gets the domain (default: login)"`
	User    string   `short:"u" placeholder:"USER" help:"Your account on the cluster"`
}

func (*configInit) Examples() string {
	return "clusterctl config init --cluster north --domain hpc.example.org --login login1"
}

func (c *configInit) Plan(ctx context.Context, s *session) (pending, error) {
	if s.Demo && c.Dir == "" {
		return pending{}, usagef("--demo has its configuration already; leave out --demo, or name a directory")
	}
	o, err := s.options()
	if err != nil {
		return pending{}, err
	}
	plan, err := cluster.PlanInit(ctx, o, cluster.Starter{
		Dir:     string(c.Dir),
		Site:    c.Site,
		Cluster: c.Cluster,
		Domain:  c.Domain,
		Login:   c.Login,
		User:    c.User,
	})
	p, err := planned(plan, err, view.StarterFiles)
	if i := slices.Index(p.preview.Notes, cluster.NoteNotSearched); i >= 0 {
		p.preview.Notes[i] += "; name it with --config or CLUSTERCTL_CONFIG"
	}
	p.unasked = true
	return p, err
}

type configUseContext struct {
	Name string `arg:"" help:"The context"`
}

func (*configUseContext) Help() string {
	return `Changes the line currentContext and nothing else. If you cannot write the site's file, the choice goes
into a file of your own.`
}

func (*configUseContext) Examples() string { return "clusterctl config use-context north" }

func (c *configUseContext) Plan(ctx context.Context, s *session) (pending, error) {
	o, err := s.options()
	if err != nil {
		return pending{}, err
	}
	plan, err := cluster.PlanUseContext(ctx, o, c.Name)
	p, err := planned(plan, err, func(file string) render.Result { return view.ContextSwitched(c.Name, file) })
	p.unasked = true
	return p, err
}
