package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Booter is a service that decides what a node boots from the network. [PXE], [GRUB] and
// [Provisioner] are Booters.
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

// withFixedAddresses returns a booter that looks each node's address up only once, if the booter is
// of this package. A reinstall asks about single nodes again and again, and must always mean the
// same link.
func withFixedAddresses(booter Booter) Booter {
	switch booter := booter.(type) {
	case *PXE:
		fixed := *booter
		fixed.BootHost = booter.rememberingAddresses()
		return &fixed
	case *GRUB:
		fixed := *booter
		fixed.BootHost = booter.rememberingAddresses()
		return &fixed
	}
	return booter
}

// A BootFile is what a node is to boot.
type BootFile struct {
	// Path is on the boot host. In a request, an empty Path leaves the choice to [BootPaths].
	Path string
	// Persistent keeps the link after it is served.
	Persistent bool
}

// BootPaths says what each node boots when a request has no path.
type BootPaths func(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootFile], error)

// bootFiles says what each node is to boot: the file of the request, or else what paths has for it.
func bootFiles(
	ctx context.Context,
	nodes nodeset.Set,
	request BootFile,
	paths BootPaths,
) (fanout.Results[BootFile], error) {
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

// groupByFile gathers the nodes that are to boot the same file.
func groupByFile(nodes nodeset.Set, files map[string]BootFile) []nodeset.Group[BootFile] {
	return nodeset.GroupBy(nodes, func(node string) BootFile { return files[node] })
}
