package command

import (
	"context"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/provision"
)

type cincCommands struct {
	Show   cincShow   `cmd:"" help:"Show the nodes' cookbook archive and run list"`
	Config cincConfig `cmd:"" help:"Write the nodes' solo configuration"`
	Run    cincRun    `cmd:"" help:"Run the client on nodes"`
	Shell  cincShell  `cmd:"" help:"Open cinc-shell on a node"`
}

// cincFlags are embedded by every cinc command.
type cincFlags struct {
	setArgument
	accountFlags
	Sudo bool `help:"Work as root, through sudo"`
}

func (f *cincFlags) client(ctx context.Context, s *session) (*provision.Cinc, nodeset.Set, error) {
	return serviceFor(ctx, s, f.NodeSet, func(site *cluster.Cluster) (*provision.Cinc, error) {
		return site.Cinc(f.access(f.Sudo))
	})
}

type cincShow struct{ cincFlags }

func (*cincShow) Examples() string { return "clusterctl cinc show 'exe[1-4]'" }

func (c *cincShow) Read(ctx context.Context, s *session) (render.Result, error) {
	cinc, nodes, err := c.client(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results := cinc.Show(ctx, nodes)
	return view.Solos(results), results.Err()
}

type cincConfig struct {
	URL string `arg:"" name:"url" help:"The archive of the cookbooks"`
	cincFlags
	RunList []string `sep:"none" placeholder:"LIST" help:"Roles and recipes, joined by commas"`
}

func (*cincConfig) Help() string {
	return "The whole configuration is replaced, so without --run-list the nodes have none. A node that has\n" +
		"CHEF_RECIPE_URL in /etc/cinc/solo, and no solo.rb, keeps that file and its format."
}

func (*cincConfig) Examples() string {
	return "clusterctl cinc config https://cinc.example.org/cookbooks.tgz 'exe[1-4]' --run-list 'role[compute]' -r"
}

func (c *cincConfig) Plan(ctx context.Context, s *session) (pending, error) {
	runList, err := splitRunList(c.RunList)
	if err != nil {
		return pending{}, err
	}
	cinc, nodes, err := c.client(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := cinc.PlanConfig(ctx, s.opened.Gate(), nodes, provision.Solo{URL: c.URL, RunList: runList})
	return planned(plan, err, view.CincExecutions)
}

// splitRunList returns the items of all --run-list flags.
func splitRunList(flags []string) ([]string, error) {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	items := strings.FieldsFunc(strings.Join(flags, ","), isSeparator)
	if len(flags) > 0 && len(items) == 0 {
		return nil, usagef("--run-list is empty; was it an unset variable?")
	}
	return items, nil
}

type cincRun struct {
	cincFlags
	RunList []string `sep:"none" placeholder:"LIST" help:"Roles and recipes for this run only, joined by commas"`
}

func (*cincRun) Help() string {
	return "A run has no time limit, and is never killed. -o wide adds all that the client printed."
}

func (*cincRun) Examples() string {
	return `clusterctl cinc run 'exe[1-4]' --sudo
clusterctl cinc run exe2 --sudo --run-list 'recipe[slurm]'`
}

func (c *cincRun) Plan(ctx context.Context, s *session) (pending, error) {
	runList, err := splitRunList(c.RunList)
	if err != nil {
		return pending{}, err
	}
	cinc, nodes, err := c.client(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := cinc.PlanRun(ctx, s.opened.Gate(), nodes, runList...)
	return planned(plan, err, view.CincExecutions)
}

type cincShell struct{ cincFlags }

func (*cincShell) Examples() string { return "clusterctl cinc shell exe7 --sudo" }

func (c *cincShell) Interact(ctx context.Context, s *session, t streams) error {
	cinc, nodes, err := c.client(ctx, s)
	if err != nil {
		return err
	}
	if nodes.Len() > 1 {
		return usagef("%v is %d hosts, and a shell needs one", nodes, nodes.Len())
	}
	argv := cinc.ShellCommand()
	if c.Sudo {
		argv = append([]string{"sudo"}, argv...)
	}
	target := s.opened.Target(nodes.String(), c.access(false))
	return handOver(ctx, s, t, s.opened, sshclient.Login{Target: target, Argv: argv})
}
