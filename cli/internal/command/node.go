package command

import (
	"context"
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type nodeCommands struct {
	Select   nodeSelect   `cmd:"" help:"Resolve node sets, and print them folded"`
	List     nodeList     `cmd:"" help:"List the inventory"`
	Describe nodeDescribe `cmd:"" help:"Show all that the configuration knows of nodes"`
	Status   nodeStatus   `cmd:"" help:"Say why nodes are down, from Slurm, the BMC, ssh and the fabric"`
	Attrs    nodeAttrs    `cmd:"" help:"Show which nodes have which attributes"`
	Rack     nodeRack     `cmd:"" help:"Show racks with their nodes by level"`
	Groups   nodeGroups   `cmd:"" help:"List all groups, or those of a node"`
	FQDN     nodeFQDN     `cmd:"" name:"fqdn" help:"Print the host or BMC names of nodes"`
	Hardware nodeHardware `cmd:"" aliases:"hw" help:"Read vendor, model, serial, BIOS, CPU and memory over ssh"`
}

// siteNodes returns the nodes that a listing is about: all, unless some are given.
func (s *session) siteNodes(ctx context.Context, argument *string) (*cluster.Cluster, nodeset.Set, error) {
	expr, given, err := s.expression(argument)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	c, err := s.site(ctx)
	if err != nil {
		return nil, nodeset.Set{}, err
	} else if !given {
		nodes, err := s.exclude(ctx, c, c.Nodes())
		return c, nodes, err
	}
	nodes, err := s.selectNodes(ctx, c, expr)
	return c, nodes, err
}

// unlessNothing keeps a bare header from standing above an error.
func unlessNothing[T any](rows []T, err error, show func([]T) render.Result) (render.Result, error) {
	if len(rows) == 0 && err != nil {
		return render.Result{}, err
	}
	return show(rows), err
}

type nodeList struct{ setArgument }

func (*nodeList) Examples() string {
	return "clusterctl node list\nclusterctl node list @rack:r02 -o wide"
}

func (c *nodeList) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteNodes(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	list, err := site.Inventory(nodes)
	return unlessNothing(list, err, view.InventoryNodes)
}

type nodeDescribe struct{ setArgument }

func (*nodeDescribe) Examples() string { return "clusterctl node describe exe1" }

func (c *nodeDescribe) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	descriptions, err := site.Describe(ctx, nodes)
	return unlessNothing(descriptions, err, view.NodeDescriptions)
}

type nodeAttrs struct{ setArgument }

func (*nodeAttrs) Examples() string { return "clusterctl node attrs\nclusterctl node attrs 'exe[1-4]'" }

func (c *nodeAttrs) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteNodes(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	attributes, err := site.Attributes(nodes)
	return unlessNothing(attributes, err, view.Attributes)
}

type nodeRack struct {
	Rack *string `arg:"" optional:"" help:"Only this rack"`
}

func (*nodeRack) Examples() string {
	return `clusterctl node rack r01
# The rack that a node is in
clusterctl node rack -n exe42`
}

func (c *nodeRack) Read(ctx context.Context, s *session) (render.Result, error) {
	if c.Rack != nil && len(s.Nodes)+len(s.Exclude) > 0 {
		return render.Result{}, usagef("give a rack or -n and --exclude, not both")
	}
	site, nodes, err := s.siteNodes(ctx, nil)
	if err != nil {
		return render.Result{}, err
	} else if c.Rack == nil {
		_, err := site.Inventory(nodes.Difference(site.Nodes())) // a misspelt name is not a node outside the racks
		return unlessNothing(slices.DeleteFunc(site.Racks(), func(r cluster.Rack) bool { return r.Nodes.Intersect(nodes).IsEmpty() }), err, view.Racks)
	}
	rack, err := site.Rack(*c.Rack)
	if err != nil {
		return render.Result{}, err
	}
	return view.Racks([]cluster.Rack{rack}), nil
}

type nodeGroups struct {
	Node   *string  `arg:"" optional:"" help:"Only the groups of this node, or of these"`
	Source []string `placeholder:"SOURCE" help:"Only this source; slurm, state and last are listed only when named"`
}

func (*nodeGroups) Examples() string {
	return "clusterctl node groups\nclusterctl node groups exe1\nclusterctl node groups --source slurm"
}

func (c *nodeGroups) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.Node)
	if errors.Is(err, errNoNodes) {
		groups, err := s.opened.Groups(ctx, c.Source...)
		return unlessNothing(groups, err, view.Groups)
	} else if err != nil {
		return render.Result{}, err
	}
	groups, err := site.GroupsOf(ctx, nodes, c.Source...)
	if len(groups) == 0 && err == nil {
		_, err = site.Inventory(nodes) // a misspelt name is not a node without groups
	}
	return unlessNothing(groups, err, view.Groups)
}

type nodeFQDN struct {
	setArgument
	BMC bool `name:"bmc" help:"Those of the BMCs; a bmcAddress wins over the naming rules"`
}

func (*nodeFQDN) Examples() string {
	return "clusterctl node fqdn 'exe[1-4]'\nclusterctl node fqdn exe1 --bmc"
}

func (c *nodeFQDN) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	var names []view.NodeName
	nameless := nodes.Filter(func(node string) bool {
		name := site.HostName(node)
		if c.BMC {
			name = site.BMCAddress(node)
		}
		if name != "" {
			names = append(names, view.NodeName{Node: node, Name: name})
		}
		return name == ""
	})
	if !nameless.IsEmpty() {
		err = usagef("no BMC is known for %v; set bmcAddress in the inventory, or bmc in naming.rules", nameless)
	}
	return unlessNothing(names, err, view.NodeNames)
}

type nodeHardware struct {
	setArgument
	accountFlags
	Sudo bool `help:"Read through sudo; the serial number needs root"`
}

func (*nodeHardware) Examples() string {
	return "clusterctl node hardware 'exe[1-4]' --sudo\nclusterctl node hw -n @compute -o 'jq=map(.bios) | unique'"
}

func (c *nodeHardware) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	results, err := site.Hardware(ctx, nodes, c.access(c.Sudo))
	if results == nil {
		return render.Result{}, err
	}
	if slices.ContainsFunc(results, func(r fanout.Result[cluster.Hardware]) bool { return r.Value.SerialHidden }) {
		s.note("only root may read serial numbers; add --sudo or -r")
	}
	return view.NodeHardware(results), err
}
