package provision

import (
	"context"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A Booter is a service that decides what a node boots from the network. [PXE] and [GRUB] are
// Booters.
type Booter interface {
	// State reads what each node would boot. If only some nodes fail, the results of the others
	// come with the error.
	State(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootState], error)
	// DisarmCommand returns the command with which an operator disarms the nodes.
	DisarmCommand(nodes nodeset.Set) string
}

// A BootState says what a node would boot from the network. The zero value is a node that is not
// armed.
type BootState struct {
	// Once is the file that the node gets for one start, and Persistent the file that it gets for
	// every start. Empty is none.
	Once, Persistent string
	// Dangling says that one of these files does not exist.
	Dangling bool
	// Since is when the one-shot link was made, or without one the persistent link. It is on this
	// machine's clock, but the boot host has measured the age, so time.Since gives the right answer
	// even if the clocks differ. It is zero if the host cannot tell.
	Since time.Time
}

// IsArmed reports whether the node has a link of either kind.
func (s BootState) IsArmed() bool { return s.Once != "" || s.Persistent != "" }

// DisarmCommands returns the commands that keep armed nodes from being reinstalled: one for each
// of the booters, and one for the BMCs' boot override.
func DisarmCommands(nodes nodeset.Set, booters ...Booter) string {
	var commands []string
	for _, booter := range booters {
		commands = append(commands, booter.DisarmCommand(nodes))
	}
	commands = append(commands, remedy("bmc boot unset")(nodes))
	return strings.Join(commands, "; ")
}
