package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// bmcs checks what the BMC commands need beyond programs and files. It asks no
// BMC, and reports nothing at a site that has none.
func (k checker) bmcs(ctx context.Context) Report {
	const name = "BMCs"
	c := k.cluster
	nodes := c.Nodes().Filter(func(node string) bool { return c.BMCAddress(node) != "" })
	if nodes.IsEmpty() {
		return nil
	}
	client, err := c.BMC()
	if err != nil {
		return Report{failed(name, err.Error(), "correct that in the bmc settings")}
	}
	pinned := 0
	for node := range nodes.All() {
		pin, err := client.Pinned(node)
		if err != nil {
			return Report{failed(name, err.Error(), "correct that, then try: clusterctl bmc status "+node)}
		}
		if pin != "" {
			pinned++
		}
	}

	check := passed(name, "%d of %d nodes have one; certificates pinned: %d", nodes.Len(), c.Nodes().Len(), pinned)
	if lacking := nodes.Filter(k.lacksBMCCredential); !lacking.IsEmpty() {
		detail := fmt.Sprintf("no credential is named for %v", lacking)
		check = warned(name, detail, "set bmc.credential, or credential in their vendor's profile")
	}
	return append(Report{check}, k.fping(ctx)...)
}

func (k checker) lacksBMCCredential(node string) bool {
	endpoint, err := k.cluster.BMCEndpoint(node)
	return err == nil && endpoint.Credential == ""
}

// fping looks for fping on this machine. It only warns, since only bmc ping needs the program.
func (k checker) fping(ctx context.Context) Report {
	need := requirement{Role: config.LocalRole, Kind: needAdminProgram, Name: "fping", Setting: "bmc ping"}
	if slices.ContainsFunc(k.needs, func(n requirement) bool { return n.Name == need.Name }) {
		return nil // fping runs on the role of bmc.ipmi.via, and is looked for there
	}
	_, found, err := k.probe(ctx, k.here(), []requirement{need})
	if err != nil || found.Err() != nil {
		const fix = "install fping, or set bmc.ipmi.via to a role that has it"
		return Report{warned(need.Setting, "fping is not found", fix)}
	}
	return found
}
