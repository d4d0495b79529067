package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

// TunnelNames returns the names under tunnels.
func (c *Cluster) TunnelNames() []string {
	return slices.Sorted(maps.Keys(c.settings.Tunnels))
}

// Tunnels returns the client for the site's tunnels, whose plans take [Cluster.Gate].
func (c *Cluster) Tunnels() (*tunnel.Client, error) {
	dir, err := c.tunnelDir()
	if err != nil {
		return nil, err
	}
	o := tunnel.Options{
		Dir:    dir,
		SSH:    c.ssh.Command,
		Binary: c.settings.Workstation.SshuttleBinary,
		Env:    c.options.Env,
		MayAsk: c.options.Prompt != nil,
	}
	if c.options.LoopbackOnly {
		o.SSH = func(transport.Target) ([]string, error) {
			return nil, usagef("a simulated cluster runs nothing on this machine")
		}
	}
	for _, name := range c.TunnelNames() {
		o.Tunnels = append(o.Tunnels, c.tunnel(name))
	}
	return tunnel.New(o)
}

// tunnelDir returns where running tunnels are recorded. Each machine and site has its
// own directory, since a home may be shared by machines, and a tunnel's name by sites.
func (c *Cluster) tunnelDir() (string, error) {
	if c.state.dir == "" {
		return "", usagef("tunnels are recorded in the state directory; set HOME or XDG_STATE_HOME")
	}
	machine, _ := os.ReadFile("/etc/machine-id") // machines without it all count as one
	name := hashedName(string(machine), c.settings.SiteName)
	return filepath.Abs(filepath.Join(c.state.dir, "tunnels", name))
}

// tunnel returns the tunnel of that name. The first exclude that cannot be filled in is its Flaw.
func (c *Cluster) tunnel(name string) tunnel.Tunnel {
	settings := c.settings.Tunnels[name]
	t := tunnel.Tunnel{
		Name:        name,
		Description: settings.Description,
		Remote:      c.tunnelRemote(settings.Remote, settings.User),
		DNS:         settings.DNS,
		Method:      settings.Method,
		Options:     settings.Options,
	}
	for _, subnet := range settings.Subnets {
		t.Subnets = append(t.Subnets, c.network(subnet))
	}
	for _, template := range settings.Excludes {
		exclude, err := c.fillExclude(template)
		t.Excludes = append(t.Excludes, c.network(exclude))
		if t.Flaw == nil {
			t.Flaw = err
		}
	}
	return t
}

// tunnelRemote returns the way to a tunnel's far end. The user may be empty.
func (c *Cluster) tunnelRemote(remote, user string) transport.Target {
	hop, _ := c.settings.ParseHop(remote) // Open has checked it
	t := c.hopTarget(hop)
	if hop.Role != "" {
		role, _ := c.Role(hop.Role)
		t.Via = role.Via
	}
	t.User = cmp.Or(user, t.User, c.settings.Context.User)
	return t
}

// network replaces a key of networks by its subnet, and leaves any other text as it is.
func (c *Cluster) network(name string) string {
	return cmp.Or(c.settings.Networks[name], name)
}

// templateField matches {FIELD}, also if the closing brace is missing.
var templateField = regexp.MustCompile(`\{[^{}]*\}?`)

// fillExclude fills in the fields of an exclude. A field that has no value stays as it
// is written, and the first such field is the error.
func (c *Cluster) fillExclude(template string) (string, error) {
	var firstErr error
	filled := templateField.ReplaceAllStringFunc(template, func(field string) string {
		value, err := c.excludeField(field)
		if firstErr == nil {
			firstErr = err
		}
		return cmp.Or(value, field)
	})
	return filled, firstErr
}

// excludeField returns the value of a field such as {workstation.host}. An empty value
// is an error: without its exclude, a tunnel could carry this machine's own connections.
func (c *Cluster) excludeField(field string) (string, error) {
	key, closed := strings.CutSuffix(strings.TrimPrefix(field, "{"), "}")
	addressName, namesAddress := strings.CutPrefix(key, "workstation.addresses.")
	var value string
	switch {
	case closed && key == "workstation.host":
		value = c.settings.Workstation.Host
	case closed && namesAddress:
		value = c.settings.Workstation.Addresses[addressName]
	default:
		return "", fmt.Errorf("%s in an exclude is neither {workstation.host} nor {workstation.addresses.NAME}", field)
	}
	if value == "" {
		setting := strings.TrimPrefix(key, "workstation.")
		return "", fmt.Errorf("the exclude %s expands to nothing; set %s in this machine's Workstation", field, setting)
	}
	return value, nil
}
