package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// Document writes entries as a NodeInventory.
func Document(name string, entries []config.NodeEntry) string {
	var out strings.Builder
	fmt.Fprintf(&out, "apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\nspec:\n  nodes:\n", config.APIVersion, config.KindInventory, config.Quote(name))
	for _, e := range entries {
		fmt.Fprintf(&out, "    - nodes: %s\n", config.Quote(e.Nodes))
		for _, field := range [][2]string{
			{"rack", e.Rack}, {"level", e.Level}, {"bootPath", e.BootPath}, {"address", e.Address}, {"bmcAddress", e.BMCAddress}, {"cid", e.CID},
		} {
			if field[1] != "" {
				fmt.Fprintf(&out, "      %s: %s\n", field[0], config.Quote(field[1]))
			}
		}
		if len(e.MACs) > 0 {
			fmt.Fprintf(&out, "      macs: [\"%s\"]\n", strings.Join(e.MACs, `", "`))
		}
		if len(e.Outlets) > 0 {
			out.WriteString("      outlets:\n")
		}
		for _, o := range e.Outlets {
			fmt.Fprintf(&out, "        - {pdu: %s, outlet: %d}\n", config.Quote(o.PDU), o.Outlet)
		}
		if len(e.Attributes) > 0 {
			out.WriteString("      attributes:\n")
		}
		for _, attribute := range slices.Sorted(maps.Keys(e.Attributes)) {
			fmt.Fprintf(&out, "        %s: %s\n", config.Quote(attribute), config.Quote(e.Attributes[attribute]))
		}
	}
	return out.String()
}
