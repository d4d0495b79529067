package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type secretsCommands struct {
	List  secretsList  `cmd:"" help:"Show where each secret comes from and goes to"`
	Check secretsCheck `cmd:"" help:"Check that each secret can be found, or opened"`
	Push  secretsPush  `cmd:"" help:"Put the secrets on nodes"`
}

type secretsList struct{}

func (*secretsList) Examples() string { return "clusterctl secrets list" }

func (*secretsList) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	return view.Secrets(site.Secrets()), nil
}

type secretsCheck struct {
	Decrypt bool `help:"Also decrypt each, in memory"`
}

func (*secretsCheck) Help() string {
	return "Without --decrypt it needs neither a key nor sops, and so suits a commit hook. A problem is exit 2."
}

func (*secretsCheck) Examples() string { return "clusterctl secrets check --decrypt" }

func (c *secretsCheck) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	checks, err := site.CheckSecrets(ctx, c.Decrypt)
	if checks == nil {
		return render.Result{}, err
	}
	return view.SecretChecks(checks, c.Decrypt), err
}

type secretsPush struct {
	setArgument
	accountFlags
	Sudo bool `help:"Write as root, through sudo"`
}

func (*secretsPush) Help() string {
	return `All is decrypted before anything is sent. A file appears whole, with its mode and owner, or the
old one stays. One that is right already is left alone. --dry-run shows which would change.`
}

func (*secretsPush) Examples() string { return "clusterctl secrets push 'exe[1-4]' --sudo" }

func (c *secretsPush) Plan(ctx context.Context, s *session) (pending, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	access := c.access(c.Sudo)
	plan, err := site.PlanSecrets(ctx, nodes, access)
	p, err := planned(plan, err, view.Placements)
	if err != nil {
		return pending{}, err
	}
	compare := func(ctx context.Context) (cluster.Placements, error) {
		return site.CompareSecrets(ctx, p.preview.Nodes, access)
	}
	p.rehearse = rehearsal(s, compare, view.Placements)
	return p, nil
}
