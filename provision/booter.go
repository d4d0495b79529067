package provision

import (
	"context"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Booter is a service that decides what a node boots from the network. [PXE] and [GRUB] are
// Booters.
type Booter interface {
	// Arm prepares to have the nodes boot a file. It only reads: the Step has the preview, the
	// work, and the Undo that takes the work back. An empty path stands for each node's own.
	Arm(ctx context.Context, nodes nodeset.Set, file BootFile) (Step, error)
	// Disarm prepares to take back what Arm did, perhaps in another process. It only reads. The
	// Step sets All, which gets the [Node.Facts] that Arm's Step has left.
	Disarm(ctx context.Context, nodes nodeset.Set) (Step, error)
	// KeepsLinks reports whether a node stays armed after it has booted. A reinstall must then
	// wait for the node, and disarm it.
	KeepsLinks() bool
	// State reads what each node would boot. If only some nodes fail, the results of the others
	// come with the error.
	State(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootState], error)
	// DisarmCommand returns the command with which an operator disarms the nodes.
	DisarmCommand(nodes nodeset.Set) string
}

// fixAddresses returns a booter that looks each node's address up only once, if it is one of ours.
// A reinstall asks about single nodes again and again, and must always mean the same link.
func fixAddresses(booter Booter) Booter {
	switch b := booter.(type) {
	case *PXE:
		return b.withFixedAddresses()
	case *GRUB:
		return b.withFixedAddresses()
	}
	return booter
}

// bootFiles says what each node is to boot: the file of the request, or else what paths has for it.
func bootFiles(ctx context.Context, nodes nodeset.Set, request BootFile, paths BootPaths) (fanout.Results[BootFile], error) {
	if request.Path == "" && paths == nil {
		return nil, fault.Errorf(fault.Usage, "no boot path is given")
	}
	if request.Path == "" {
		return paths(ctx, nodes)
	}
	var files fanout.Results[BootFile]
	for node := range nodes.All() {
		files = append(files, fanout.Result[BootFile]{Node: node, Value: request})
	}
	return files, nil
}

// BootPaths says what each node boots when a request has no path.
type BootPaths func(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootFile], error)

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
