package command

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type bmcCommands struct {
	Credential *string `placeholder:"NAME" help:"Log in with this credential of the site, whatever bmc.credential says"`

	Status      bmcStatus          `cmd:"" help:"Show the power state"`
	Power       bmcPowerCommands   `cmd:"" help:"Power nodes on or off, or restart them"`
	Boot        bmcBootCommands    `cmd:"" help:"Show and set what nodes boot from next"`
	Health      bmcHealth          `cmd:"" help:"Say what is not OK"`
	Sensors     bmcSensors         `cmd:"" help:"Show readings with their thresholds"`
	Log         bmcLog             `cmd:"" help:"Show the hardware event log"`
	Inventory   bmcInventory       `cmd:"" help:"Show CPUs, DIMMs, GPUs, drives, NICs and supplies, with serial numbers"`
	Firmware    bmcFirmware        `cmd:"" help:"Show firmware versions, with nodes grouped by version"`
	BIOS        bmcBIOS            `cmd:"" name:"bios" help:"Show BIOS settings, with nodes grouped by value"`
	Identify    bmcIdentify        `cmd:"" help:"Turn the locator light on or off"`
	Restart     bmcRestartItself   `cmd:"" help:"Restart the BMC itself, and leave the node running"`
	ClearLog    bmcClearLog        `cmd:"" help:"Save the hardware event log, then clear it"`
	SetBIOS     bmcSetBIOS         `cmd:"" name:"set-bios" help:"Change BIOS settings from the next start on"`
	SetPassword bmcSetPassword     `cmd:"" help:"Change the password of the BMC account in use"`
	Console     bmcConsole         `cmd:"" help:"Open a node's serial console"`
	Web         bmcWeb             `cmd:"" help:"Open a BMC's web interface in the browser"`
	Ping        bmcPing            `cmd:"" help:"See which BMCs answer a ping"`
	Redfish     bmcRedfishCommands `cmd:"" help:"Use Redfish directly"`
	Forget      bmcForget          `cmd:"" help:"Drop pinned certificates, after a BMC got a new one"`
}

// bmcTargets is what a command on BMCs works with.
type bmcTargets struct {
	*bmc.Client
	site  *cluster.Cluster
	nodes nodeset.Set
}

// bmcs selects the nodes, and returns them with the site's BMC client.
func (s *session) bmcs(ctx context.Context, argument *string) (bmcTargets, error) {
	site, nodes, err := s.siteHosts(ctx, argument)
	if err != nil {
		return bmcTargets{}, err
	}
	client, err := s.bmcClient(site)
	if err != nil {
		return bmcTargets{}, err
	}
	return bmcTargets{Client: client, site: site, nodes: nodes}, nil
}

// bmcClient returns the site's BMC client, with the --credential of the command's group applied.
func (s *session) bmcClient(site *cluster.Cluster) (*bmc.Client, error) {
	for node := s.node; node.Parent != nil; node = node.Parent {
		if group, ok := commandOf(node).(*bmcCommands); ok && group.Credential != nil {
			return site.BMCWith(*group.Credential)
		}
	}
	return site.BMC()
}

// bmcSet is embedded by commands that work over either protocol.
type bmcSet struct {
	setArgument
	IPMI bool `name:"ipmi" help:"Use IPMI alone, whatever bmc.order says"`
}

// targets is [session.bmcs] with --ipmi applied.
func (f bmcSet) targets(ctx context.Context, s *session) (bmcTargets, error) {
	t, err := s.bmcs(ctx, f.NodeSet)
	if err != nil {
		return bmcTargets{}, err
	}
	if f.IPMI {
		t.Client = t.IPMIOnly()
	}
	return t, nil
}

// readBMCs is the whole of a command that reads each node's BMC and shows the results.
func readBMCs[T any](
	ctx context.Context,
	s *session,
	set bmcSet,
	read func(*bmc.Client, context.Context, nodeset.Set) fanout.Results[T],
	show func(fanout.Results[T]) render.Result,
) (render.Result, error) {
	t, err := set.targets(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results := read(t.Client, ctx, t.nodes)
	return show(results), results.Err()
}

// noteFailures prints a note for each distinct error. It is for output that has no place for
// a node's error.
func noteFailures[T any](s *session, results fanout.Results[T], errorText func(error) string) {
	groups := fanout.GroupBy(results, func(r fanout.Result[T]) string { return errorText(r.Err) })
	for _, group := range groups {
		if group.First.Err != nil {
			s.note("%v: %s", group.Nodes, errorText(group.First.Err))
		}
	}
}

type bmcStatus struct{ bmcSet }

func (*bmcStatus) Examples() string {
	return `clusterctl bmc status -n @compute
# Which nodes are off?
clusterctl bmc status @compute -o 'jq=.[] | select(.state == "Off") | .node'`
}

func (c *bmcStatus) Read(ctx context.Context, s *session) (render.Result, error) {
	return readBMCs(ctx, s, c.bmcSet, (*bmc.Client).Power, view.PowerStates)
}

type bmcPing struct{ setArgument }

func (*bmcPing) Help() string {
	return `One run of fping does it, on bmc.ipmi.via or else here. A BMC that does not answer is exit 1.`
}

func (*bmcPing) Examples() string { return "clusterctl bmc ping -n @compute" }

func (c *bmcPing) Read(ctx context.Context, s *session) (render.Result, error) {
	return readBMCs(ctx, s, bmcSet{setArgument: c.setArgument}, (*bmc.Client).Ping, view.Echoes)
}

type bmcIdentify struct {
	State string `arg:"" enum:"on,off" help:"on or off"`
	bmcSet
}

func (*bmcIdentify) Examples() string { return "clusterctl bmc identify on exe7" }

func (c *bmcIdentify) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := c.targets(ctx, s)
	if err != nil {
		return pending{}, err
	}
	s.subject = c.State
	plan, err := t.PlanIdentify(ctx, t.site.Gate(), t.nodes, c.State == "on")
	return planned(plan, err, view.Lights)
}

type bmcForget struct{ setArgument }

func (*bmcForget) Help() string {
	return `The next certificate that the BMC shows is trusted, and gets the password. Be sure that it was
replaced, as after a firmware update or a new board.`
}

func (*bmcForget) Examples() string { return "clusterctl bmc forget exe7" }

func (c *bmcForget) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	plan, err := t.PlanForget(ctx, t.site.Gate(), t.nodes)
	return planned(plan, err, view.ForgottenPins)
}
