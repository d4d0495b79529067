package cluster

import (
	"cmp"
	"context"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Access says as whom and how to work on nodes. The zero value is the context's account.
type Access struct {
	User string
	Sudo bool
	// ViaSlurm sends a command or an upload through Slurm's forwarding tree, once
	// for all nodes, where it runs as root. Sudo is then how to become root on
	// slurm.role. Any other work refuses ViaSlurm.
	ViaSlurm bool
	// Template fills in the placeholders of a command, or of a copy's paths, for each node. They
	// are {name}, {host}, {address}, {bmc}, {rack}, {attr.NAME}, and {index}, which is the node's
	// place in the set, from 0. A value is always text, as a shellcmd.Template keeps it.
	// A node that lacks a value refuses the whole plan.
	Template bool
	// Local runs a command on this machine, once for each node, and implies Template. It goes
	// with neither User nor ViaSlurm. Any other work refuses Local.
	Local bool
}

// check refuses an access that is unfit for work that only ssh can do.
func (a Access) check() error {
	if a.ViaSlurm {
		return usagef("only commands and uploads can go through Slurm")
	}
	if a.Local {
		return usagef("only commands can run on this machine")
	}
	if a.User == "" {
		return nil
	}
	return transport.CheckUser(a.User)
}

// describe says how nodes are reached, for a preview.
func (c *Cluster) describe(a Access) string {
	if a.ViaSlurm {
		return "srun as root from " + c.settings.Slurm.Role
	}
	via := "ssh"
	if user := cmp.Or(a.User, c.settings.Context.User); user != "" {
		via += " as " + user
	}
	if jump := c.settings.SSH.NodeJump; jump != "" {
		via += " through " + jump
	}
	if a.Local {
		via = "on " + localHost
	}
	if a.Sudo {
		via += " with sudo"
	}
	return via
}

// sudo returns how an account becomes root. All targets of one account share the
// result, so that the password is asked for once.
func (c *Cluster) sudo(user string) *transport.Sudo {
	sudo := &transport.Sudo{}
	if c.options.Prompt != nil {
		sudo.Ask = func(ctx context.Context) (string, error) {
			label := "[sudo] password for " + cmp.Or(user, "your account") + ":"
			password, err := c.options.Prompt(ctx, label)
			return password.Reveal(), err
		}
	}
	shared, _ := c.sudoByUser.LoadOrStore(user, sudo)
	return shared.(*transport.Sudo)
}
