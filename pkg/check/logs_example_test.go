package check_test

import (
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/check"
)

func ExampleFoldLogs() {
	entries := []check.LogEntry{
		{Node: "gpu1", Message: "NVRM: Xid (PCI:0000:91:00): 79, pid=4711, GPU has fallen off the bus."},
		{Node: "gpu2", Message: "NVRM: Xid (PCI:0000:cb:00): 79, pid=815, GPU has fallen off the bus."},
	}
	for _, group := range check.FoldLogs(entries) {
		fmt.Println(group.Nodes, group.Message)
	}
	// Output: gpu[1-2] NVRM: Xid (PCI:*): 79, pid=*, GPU has fallen off the bus.
}
