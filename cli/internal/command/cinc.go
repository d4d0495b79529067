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
	return serviceFor(ctx, s, f.NodeSet, func(site *cluster.Cluster) (*provision.Cinc, error) { return site.Cinc(f.access(f.Sudo)) })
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
	return "The whole configuration is replaced, so without --run-list the nodes have none."
}

func (*cincConfig) Examples() string {
	return "clusterctl cinc config https://cinc.example.org/cookbooks.tgz 'exe[1-4]' --run-list 'role[compute]' -r"
}

func (c *cincConfig) Plan(ctx context.Context, s *session) (pending, error) {
	runList := strings.FieldsFunc(strings.Join(c.RunList, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(c.RunList) > 0 && len(runList) == 0 {
		return pending{}, usagef("--run-list is empty; was it an unset variable?")
	}
	cinc, nodes, err := c.client(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := cinc.PlanConfig(ctx, s.opened.Gate(), nodes, provision.Solo{URL: c.URL, RunList: runList})
	return planned(plan, err, view.CincExecutions)
}

type cincRun struct{ cincFlags }

func (*cincRun) Help() string {
	return "Each run gets 30 minutes, or fanout.commandTimeout if that is longer. -o wide adds all that the client printed."
}

func (*cincRun) Examples() string { return "clusterctl cinc run 'exe[1-4]' --sudo" }

func (c *cincRun) Plan(ctx context.Context, s *session) (pending, error) {
	cinc, nodes, err := c.client(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := cinc.PlanRun(ctx, s.opened.Gate(), nodes)
	return planned(plan, err, view.CincExecutions)
}

type cincShell struct{ cincFlags }

func (*cincShell) Examples() string { return "clusterctl cinc shell exe7 --sudo" }

func (c *cincShell) Interact(ctx context.Context, s *session, t streams) error {
	cinc, nodes, err := c.client(ctx, s)
	if err != nil {
		return err
	} else if nodes.Len() > 1 {
		return usagef("%v is %d hosts, and a shell needs one", nodes, nodes.Len())
	}
	argv := cinc.ShellCommand()
	if c.Sudo {
		argv = append([]string{"sudo"}, argv...)
	}
	return handOver(ctx, s, t, s.opened, sshclient.Login{Target: s.opened.Target(nodes.String(), c.access(false)), Argv: argv})
}
