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

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

// Tunnels returns the client for the site's tunnels, whose plans take [Cluster.Gate].
func (c *Cluster) Tunnels() (*tunnel.Client, error) {
	if c.state.dir == "" {
		return nil, fault.Errorf(fault.Usage, "tunnels are recorded in the state directory; set HOME or XDG_STATE_HOME")
	}
	// A home may be shared by machines, and a tunnel's name by sites.
	machine, _ := os.ReadFile("/etc/machine-id") // where there is none, all count as one
	key := strings.TrimSuffix(fileNameFor(string(machine), c.settings.SiteName), ".json")
	dir, err := filepath.Abs(filepath.Join(c.state.dir, "tunnels", key))
	if err != nil {
		return nil, err
	}
	o := tunnel.Options{Dir: dir, SSH: c.ssh.Command, Binary: c.settings.Workstation.SshuttleBinary, Env: c.options.Env, MayAsk: c.options.Prompt != nil}
	if c.options.LoopbackOnly {
		o.SSH = func(transport.Target) ([]string, error) {
			return nil, fault.Errorf(fault.Usage, "a simulated cluster runs nothing on this machine")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.settings.Tunnels)) {
		o.Tunnels = append(o.Tunnels, c.tunnel(name))
	}
	return tunnel.New(o)
}

func (c *Cluster) tunnel(name string) tunnel.Tunnel {
	s := c.settings.Tunnels[name]
	t := tunnel.Tunnel{Name: name, Description: s.Description, DNS: s.DNS, Method: s.Method, Options: s.Options}
	hop, _ := c.settings.ParseHop(s.Remote) // Open has checked it
	t.Remote = c.hopTarget(hop)
	if hop.Role != "" {
		role, _ := c.Role(hop.Role)
		t.Remote.Via = role.Via
	}
	t.Remote.User = cmp.Or(s.User, t.Remote.User, c.settings.Context.User)
	for _, subnet := range s.Subnets {
		t.Subnets = append(t.Subnets, cmp.Or(c.settings.Networks[subnet], subnet))
	}
	for _, exclude := range s.Excludes {
		filled, err := c.fillExclude(exclude)
		t.Excludes, t.Flaw = append(t.Excludes, cmp.Or(c.settings.Networks[filled], filled)), cmp.Or(t.Flaw, err)
	}
	return t
}

var templateField = regexp.MustCompile(`\{[^{}]*\}?`)

// fillExclude refuses an empty field: without its exclude, a tunnel could carry this
// machine's own connections.
func (c *Cluster) fillExclude(template string) (_ string, err error) {
	w := c.settings.Workstation
	filled := templateField.ReplaceAllStringFunc(template, func(field string) (value string) {
		key, closed := strings.CutSuffix(field[1:], "}")
		address, isAddress := strings.CutPrefix(key, "workstation.addresses.")
		switch {
		case closed && key == "workstation.host":
			value = w.Host
		case closed && isAddress:
			value = w.Addresses[address]
		default:
			err = fmt.Errorf("%s in an exclude is neither {workstation.host} nor {workstation.addresses.NAME}", field)
		}
		if value == "" && err == nil {
			err = fmt.Errorf("the exclude %s expands to nothing; set %s in this machine's Workstation", field, strings.TrimPrefix(key, "workstation."))
		}
		return cmp.Or(value, field)
	})
	return filled, err
}
