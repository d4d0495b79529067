package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/provision"
)

type dhcpCommands struct {
	Hosts   dhcpHosts   `cmd:"" help:"Show the declarations, with address, MAC and boot file"`
	Check   dhcpCheck   `cmd:"" help:"Find duplicates, and where the inventory disagrees"`
	Config  dhcpConfig  `cmd:"" help:"Print the configuration, with all that it includes"`
	Log     dhcpLog     `cmd:"" help:"Show the server's log, or its lines about nodes"`
	Capture dhcpCapture `cmd:"" help:"Watch DHCP packets with tcpdump"`
	Shell   dhcpShell   `cmd:"" help:"Log in to the DHCP server's host"`
}

// dhcpServerAndNodes returns the DHCP server, and the nodes that the command is about.
func (s *session) dhcpServerAndNodes(ctx context.Context, argument *string) (*provision.DHCP, nodeset.Set, error) {
	nodes, err := s.dhcpNodes(ctx, argument)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	server, err := service(ctx, s, (*cluster.Cluster).DHCP)
	return server, nodes, err
}

// dhcpNodes returns the nodes that were given, or the empty set if none were.
func (s *session) dhcpNodes(ctx context.Context, argument *string) (nodeset.Set, error) {
	_, given, err := s.expression(argument)
	if err != nil || !given {
		return nodeset.Set{}, err
	}
	_, nodes, err := s.siteHosts(ctx, argument)
	return nodes, err
}

// dhcpConfig reads the server's configuration, and prints its notes.
func (s *session) dhcpConfig(ctx context.Context, server *provision.DHCP) (*provision.DHCPConfig, error) {
	config, err := server.Config(ctx)
	if err != nil {
		return nil, err
	}
	for _, note := range config.Notes {
		s.note("%s", note)
	}
	if len(config.Declarations) == 0 && len(config.Notes) == 0 {
		s.note("%s declares no host; is that the right services.dhcp.configPath?", server.ConfigPath)
	}
	return config, nil
}

type dhcpHosts struct{ setArgument }

func (*dhcpHosts) Help() string {
	return `With nodes, it shows all their interfaces, and exits 1 if a node has no declaration. Without nodes,
it shows every declaration, also those of hosts that the inventory does not know.`
}

func (*dhcpHosts) Examples() string { return "clusterctl dhcp hosts 'exe[1-4]' -o wide" }

func (c *dhcpHosts) Read(ctx context.Context, s *session) (render.Result, error) {
	server, nodes, err := s.dhcpServerAndNodes(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	config, err := s.dhcpConfig(ctx, server)
	if err != nil {
		return render.Result{}, err
	}
	if nodes.IsEmpty() {
		return view.DHCPHosts(config.Hosts()), nil
	}
	hosts, err := config.HostsOf(nodes)
	return view.DHCPHosts(hosts), err
}

type dhcpCheck struct{}

func (*dhcpCheck) Help() string {
	return "It reads the files anew, whatever cacheTtl says. A problem is exit 1; a node with no declaration is only listed."
}

func (*dhcpCheck) Examples() string { return "clusterctl dhcp check" }

func (*dhcpCheck) Read(ctx context.Context, s *session) (render.Result, error) {
	server, err := service(ctx, s, (*cluster.Cluster).DHCP)
	if err != nil {
		return render.Result{}, err
	}
	server.Cache = nil // people check what they have just edited
	config, err := s.dhcpConfig(ctx, server)
	if err != nil {
		return render.Result{}, err
	}
	findings := config.Check()
	return view.DHCPFindings(findings, len(config.Declarations)), findings.Err()
}

type dhcpConfig struct{}

func (*dhcpConfig) Help() string { return "Keys and passwords are hidden." }

func (*dhcpConfig) Examples() string { return "clusterctl dhcp config" }

func (*dhcpConfig) Read(ctx context.Context, s *session) (render.Result, error) {
	server, err := service(ctx, s, (*cluster.Cluster).DHCP)
	if err != nil {
		return render.Result{}, err
	}
	config, err := s.dhcpConfig(ctx, server)
	if err != nil {
		return render.Result{}, err
	}
	return view.DHCPConfig(config), nil
}

type dhcpLog struct {
	setArgument
	Lines int `default:"50" placeholder:"N" help:"Show the last N lines (default: 50)"`
}

func (*dhcpLog) Help() string {
	return "A line is about a node if it has the name, an address, a MAC or the client identifier of one of its interfaces."
}

func (*dhcpLog) Examples() string { return "clusterctl dhcp log exe7 --lines 8" }

func (c *dhcpLog) Read(ctx context.Context, s *session) (render.Result, error) {
	server, nodes, err := s.dhcpServerAndNodes(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	log, err := server.Log(ctx, nodes, c.Lines)
	if err != nil {
		return render.Result{}, err
	}
	lines := make([]string, len(log))
	for i, line := range log {
		lines[i] = line.Text
	}
	return render.Lines(lines), nil
}

type dhcpCapture struct {
	Interface string `short:"i" placeholder:"INTERFACE" help:"Listen here (default: services.dhcp.interface, or all)"`
	accountFlags
	Sudo bool `help:"Run tcpdump through sudo"`
}

func (*dhcpCapture) Help() string {
	return "It runs until Ctrl-C. tcpdump needs root: give --sudo or -r, or the role sudo: true."
}

func (*dhcpCapture) Examples() string { return "clusterctl dhcp capture -i eth0 --sudo" }

func (c *dhcpCapture) Interact(ctx context.Context, s *session, t streams) error {
	server, err := service(ctx, s, (*cluster.Cluster).DHCP)
	if err != nil {
		return err
	}
	command, err := server.Capture(c.Interface)
	if err != nil {
		return err
	}
	sudo := c.Sudo || server.Target.Sudo != nil
	return onServiceHost(ctx, s, t, server.Target.Name, c.access(sudo), command.Argv)
}

type dhcpShell struct {
	remoteCommand
	accountFlags
}

func (*dhcpShell) Usage() string { return "[flags] [-- COMMAND [ARGUMENT...]]" }

func (*dhcpShell) Examples() string { return "clusterctl dhcp shell" }

func (c *dhcpShell) Interact(ctx context.Context, s *session, t streams) error {
	server, err := service(ctx, s, (*cluster.Cluster).DHCP)
	if err != nil {
		return err
	}
	return onServiceHost(ctx, s, t, server.Target.Name, c.access(false), c.argv)
}
