package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/hostkey"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

type hostkeyCommands struct {
	List    hostkeyList    `cmd:"" help:"Show the keys in the host key file"`
	Scan    hostkeyScan    `cmd:"" help:"Read the keys from the hosts"`
	Verify  hostkeyVerify  `cmd:"" help:"Compare the hosts' keys with the file"`
	Refresh hostkeyRefresh `cmd:"" help:"Write the hosts' keys into the file"`
	Remove  hostkeyRemove  `cmd:"" help:"Take the hosts' keys out of the file"`
}

// hostkeySet is embedded by all hostkey commands.
type hostkeySet struct {
	setArgument
	BMC bool `name:"bmc" help:"The keys of the nodes' BMCs"`
}

// client returns the client for the keys of the nodes or of their BMCs, and the nodes.
func (c *hostkeySet) client(ctx context.Context, s *session) (*hostkey.Client, nodeset.Set, error) {
	site, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return nil, nodes, err
	}
	open := site.HostKeys
	if c.BMC {
		open = site.BMCHostKeys
	}
	client, err := open()
	return client, nodes, err
}

type hostkeyList struct{ hostkeySet }

func (*hostkeyList) Help() string {
	return `The file is ssh.knownHostsFile, or else your own known hosts file. With a set, only the lines that
apply to those nodes are shown, hashed ones too.`
}

func (*hostkeyList) Examples() string { return "clusterctl hostkey list\nclusterctl hostkey list exe7" }

func (c *hostkeyList) Read(ctx context.Context, s *session) (render.Result, error) {
	_, given, err := s.expression(c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	if !given && !c.BMC {
		return c.wholeFile(ctx, s)
	}
	client, nodes, err := c.client(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	lines, err := client.List(ctx, nodes)
	if err != nil {
		return render.Result{}, err
	}
	return view.HostKeyLines(lines), nil
}

// wholeFile lists every line of the host key file.
func (*hostkeyList) wholeFile(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	path, lines, err := site.SSH().ListKeys()
	if err != nil {
		return render.Result{}, err
	}
	if len(lines) == 0 {
		s.note("%s holds no key; clusterctl hostkey refresh SET records some", path)
	}
	ofNoNode := fanout.Results[[]sshclient.KeyLine]{{Value: lines}}
	return view.HostKeyLines(ofNoNode), nil
}

type hostkeyScan struct{ hostkeySet }

func (*hostkeyScan) Help() string {
	return `The keys come from the handshake, with no login. A jump host is logged in to, so its key must be known.`
}

func (*hostkeyScan) Examples() string { return "clusterctl hostkey scan 'exe[1-4]'" }

func (c *hostkeyScan) Read(ctx context.Context, s *session) (render.Result, error) {
	client, nodes, err := c.client(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	found, err := client.Scan(ctx, nodes)
	return view.HostKeyScan(found), err
}

type hostkeyVerify struct{ hostkeySet }

func (*hostkeyVerify) Help() string {
	return `Each host's key matches, or is changed, revoked or missing. Any of the last three is exit 1; it is 3
only if silent hosts are all that was found.`
}

func (*hostkeyVerify) Examples() string { return "clusterctl hostkey verify @compute" }

func (c *hostkeyVerify) Read(ctx context.Context, s *session) (render.Result, error) {
	client, nodes, err := c.client(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	found, err := client.Verify(ctx, nodes)
	return view.HostKeyFindings(found), err
}

type hostkeyRefresh struct{ hostkeySet }

func (*hostkeyRefresh) Help() string {
	return `Trusts whatever answers under each name, so know why a key has changed. A revoked key is never
written (exit 1), and a silent host keeps its lines (exit 3).`
}

func (*hostkeyRefresh) Examples() string {
	return "clusterctl hostkey refresh 'exe[1-4]' --dry-run\nclusterctl hostkey refresh exe7"
}

func (c *hostkeyRefresh) Plan(ctx context.Context, s *session) (pending, error) {
	client, nodes, err := c.client(ctx, s)
	if err != nil {
		return pending{}, err
	}
	refresh, err := client.PlanRefresh(ctx, s.opened.Gate(), nodes)
	p, err := planned(refresh.Plan, err, view.HostKeyFindings)
	p.foreseen = refresh.Err()
	return p, err
}

type hostkeyRemove struct{ hostkeySet }

func (*hostkeyRemove) Help() string {
	return `No host is asked. Patterns, authorities and revocations stay, as do the other hosts of a line.`
}

func (*hostkeyRemove) Examples() string { return "clusterctl hostkey remove exe7" }

func (c *hostkeyRemove) Plan(ctx context.Context, s *session) (pending, error) {
	client, nodes, err := c.client(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := client.PlanRemove(ctx, s.opened.Gate(), nodes)
	return planned(plan, err, view.HostKeyFindings)
}
