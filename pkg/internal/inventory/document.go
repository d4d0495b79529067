package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// Document returns the YAML text of a NodeInventory with these entries.
func Document(name string, entries []config.NodeEntry) string {
	var out strings.Builder
	fmt.Fprintf(&out, "apiVersion: %s\n", config.APIVersion)
	fmt.Fprintf(&out, "kind: %s\n", config.KindInventory)
	fmt.Fprintf(&out, "metadata:\n  name: %s\n", config.Quote(name))
	out.WriteString("spec:\n  nodes:\n")
	for _, entry := range entries {
		writeEntry(&out, entry)
	}
	return out.String()
}

func writeEntry(out *strings.Builder, e config.NodeEntry) {
	writeIfSet := func(key, value string) {
		if value != "" {
			fmt.Fprintf(out, "      %s: %s\n", key, config.Quote(value))
		}
	}
	fmt.Fprintf(out, "    - nodes: %s\n", config.Quote(e.Nodes))
	writeIfSet("rack", e.Rack)
	writeIfSet("level", e.Level)
	writeIfSet("bootPath", e.BootPath)
	writeIfSet("address", e.Address)
	writeIfSet("bmcAddress", e.BMCAddress)
	writeIfSet("cid", e.CID)
	if len(e.MACs) > 0 {
		fmt.Fprintf(out, "      macs: [\"%s\"]\n", strings.Join(e.MACs, `", "`))
	}
	if len(e.Outlets) > 0 {
		out.WriteString("      outlets:\n")
		for _, o := range e.Outlets {
			fmt.Fprintf(out, "        - {pdu: %s, outlet: %d}\n", config.Quote(o.PDU), o.Outlet)
		}
	}
	if len(e.Attributes) > 0 {
		out.WriteString("      attributes:\n")
		for _, name := range slices.Sorted(maps.Keys(e.Attributes)) {
			fmt.Fprintf(out, "        %s: %s\n", config.Quote(name), config.Quote(e.Attributes[name]))
		}
	}
}
