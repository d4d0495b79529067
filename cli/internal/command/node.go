package command

import (
	"context"
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type nodeCommands struct {
	Select   nodeSelect   `cmd:"" help:"Resolve node sets, and print them folded"`
	List     nodeList     `cmd:"" help:"List the inventory"`
	Describe nodeDescribe `cmd:"" help:"Show all that the configuration knows of nodes"`
	Status   nodeStatus   `cmd:"" help:"Say why nodes are down, from Slurm, the BMC, ssh and the fabric"`
	Check    nodeCheck    `cmd:"" help:"Say whether nodes are fit for jobs: GPUs, kernel, memory, mounts and more"`
	Facts    nodeFacts    `cmd:"" help:"Compare the kernels, firmware, drivers and packages of nodes"`
	Logs     nodeLogs     `cmd:"" help:"Read the logs of nodes, merged by time or folded by message"`
	History  nodeHistory  `cmd:"" help:"Show what has happened to nodes, or rank those that keep failing"`
	Wait     nodeWait     `cmd:"" help:"Wait until nodes answer, are idle, are healthy or are off"`
	Attrs    nodeAttrs    `cmd:"" help:"Show which nodes have which attributes"`
	Rack     nodeRack     `cmd:"" help:"Show racks with their nodes by level"`
	Groups   nodeGroups   `cmd:"" help:"List all groups, or those of a node"`
	FQDN     nodeFQDN     `cmd:"" name:"fqdn" help:"Print the host or BMC names of nodes"`
	Hardware nodeHardware `cmd:"" aliases:"hw" help:"Read vendor, model, serial, BIOS, CPU and memory over ssh"`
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
	}
	if c.Rack != nil {
		rack, err := site.Rack(*c.Rack)
		if err != nil {
			return render.Result{}, err
		}
		return view.Racks([]cluster.Rack{rack}), nil
	}
	racks := slices.DeleteFunc(site.Racks(), func(rack cluster.Rack) bool {
		return rack.Nodes.Intersect(nodes).IsEmpty()
	})
	// A misspelt name must not pass for a node outside the racks.
	_, unknownErr := site.Inventory(nodes.Difference(site.Nodes()))
	return unlessNothing(racks, unknownErr, view.Racks)
}

type nodeGroups struct {
	Node   *string  `arg:"" optional:"" help:"Only the groups of this node, or of these"`
	Source []string `placeholder:"SOURCE" help:"Only this source; built-in ones, such as slurm and saved, are listed only when named"`
	Forget nonBlank `placeholder:"NAME" help:"Remove @saved:NAME"`
}

func (*nodeGroups) Examples() string {
	return "clusterctl node groups\nclusterctl node groups exe1\nclusterctl node groups --source slurm"
}

func (c *nodeGroups) Read(ctx context.Context, s *session) (render.Result, error) {
	if c.Forget != "" {
		return s.forgetSet(ctx, string(c.Forget))
	}
	hosts := s.siteHosts
	if slices.Equal(c.Source, []string{"saved"}) { // sets can be saved without a configuration
		hosts = s.hosts
		if _, err := s.open(ctx); err != nil {
			return render.Result{}, err
		}
	}
	site, nodes, err := hosts(ctx, c.Node)
	if errors.Is(err, errNoNodes) {
		groups, err := s.opened.Groups(ctx, c.Source...)
		return unlessNothing(groups, err, view.Groups)
	}
	if err != nil {
		return render.Result{}, err
	}
	groups, err := site.GroupsOf(ctx, nodes, c.Source...)
	if len(groups) == 0 && err == nil {
		_, err = site.Inventory(nodes) // a misspelt name must not pass for a node without groups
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
	lookUp := site.HostName
	if c.BMC {
		lookUp = site.BMCAddress
	}
	var names []view.NodeName
	var nameless []string
	for node := range nodes.All() {
		if name := lookUp(node); name != "" {
			names = append(names, view.NodeName{Node: node, Name: name})
		} else {
			nameless = append(nameless, node)
		}
	}
	if len(nameless) > 0 {
		err = usagef("no BMC is known for %v; set bmcAddress in the inventory, or bmc in naming.rules",
			nodeset.OfValid(nameless...))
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
	checker, err := site.Checker(c.access(c.Sudo))
	if err != nil {
		return render.Result{}, err
	}
	results, err := checker.Hardware(ctx, nodes)
	if results == nil {
		return render.Result{}, err
	}
	hidesSerial := func(r fanout.Result[check.Hardware]) bool { return r.Value.SerialHidden }
	if slices.ContainsFunc(results, hidesSerial) {
		s.note("only root may read serial numbers; add --sudo or -r")
	}
	return view.NodeHardware(results), err
}
