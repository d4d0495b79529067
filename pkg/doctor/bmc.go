package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// bmcs looks at what the BMC commands need beyond programs and files. It asks no
// BMC, and says nothing at a site that has none.
func (e examination) bmcs(ctx context.Context) Report {
	const name = "BMCs"
	c := e.cluster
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
	if lacking := nodes.Filter(func(node string) bool {
		endpoint, err := c.BMCEndpoint(node)
		return err == nil && endpoint.Credential == ""
	}); !lacking.IsEmpty() {
		check = warned(name, fmt.Sprintf("no credential is named for %v", lacking), "set bmc.credential, or credential in their vendor's profile")
	}
	return append(Report{check}, e.fping(ctx)...)
}

// fping only warns, since here one command alone needs it.
func (e examination) fping(ctx context.Context) Report {
	need := requirement{Kind: needAdminProgram, Name: "fping", Setting: "bmc ping"}
	if slices.ContainsFunc(e.needs, func(n requirement) bool { return n.Name == need.Name }) {
		return nil // bmc.ipmi.via says where it runs
	}
	need.Role = config.LocalRole
	_, found, err := e.probe(ctx, e.here(), []requirement{need})
	if err != nil || found.Err() != nil {
		return Report{warned(need.Setting, "fping is not found", "install fping, or set bmc.ipmi.via to a role that has it")}
	}
	return found
}
