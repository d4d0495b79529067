package provision

import (
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// DisarmCommands returns the commands that keep armed nodes from being reinstalled: one for each
// of the booters, and one for the BMCs' boot override.
func DisarmCommands(nodes nodeset.Set, booters ...Booter) string {
	var commands []string
	for _, booter := range booters {
		commands = append(commands, booter.DisarmCommand(nodes))
	}
	commands = append(commands, commandFor("bmc boot unset", nodes))
	return strings.Join(commands, "; ")
}

// WatchCommand returns the command that best shows whether the booter's nodes are being installed.
func WatchCommand(nodes nodeset.Set, booter Booter) string {
	switch booter.(type) {
	case *PXE:
		return "clusterctl boot log"
	case *GRUB:
		return "clusterctl boot grub log"
	}
	return commandFor("provision status", nodes)
}

// commandFor returns the line that an operator types to run a clusterctl command on the nodes.
func commandFor(command string, nodes nodeset.Set) string {
	return fmt.Sprintf("clusterctl %s %s", command, transport.Quote(nodes.String()))
}

// remedy returns a [Step.Remedy] that names a clusterctl command.
func remedy(command string) func(nodeset.Set) string {
	return func(nodes nodeset.Set) string { return commandFor(command, nodes) }
}
