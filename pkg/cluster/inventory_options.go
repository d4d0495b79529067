package cluster

import (
	"fmt"
	"maps"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// loadInventory returns the inventory of the documents, with [Options.Inventory] on top.
func loadInventory(o Options, store *config.Store, settings *config.Resolved, problems *config.Problems) *inventory.Inventory {
	if len(o.Inventory) == 0 {
		return inventory.Load(settings.Inventories, store.Cache, problems)
	}
	var documents []config.Inventory
	for _, document := range settings.Inventories {
		documents = append(documents, document.Spec())
	}
	documents = append(documents, config.Inventory{Nodes: entriesOfNodes(o.Inventory, problems)})
	return inventory.Build(documents, problems)
}

// entriesOfNodes makes the checks that the decoder makes of a file's entries.
func entriesOfNodes(nodes []Node, problems *config.Problems) []config.NodeEntry {
	var entries []config.NodeEntry
	seen := map[string]bool{}
	for i, node := range nodes {
		at := originOfNode(i)
		if err := checkNode(node); err != nil {
			problems.Add(at, "", "%v", err)
			continue
		}
		if seen[node.Name] {
			problems.Add(at, "", "%s comes twice; keep one", node.Name)
			continue
		}
		seen[node.Name] = true
		entries = append(entries, entryOfNode(at, node))
	}
	return entries
}

func originOfNode(index int) yamltree.Origin {
	return yamltree.Origin{File: fmt.Sprintf("Options.Inventory[%d]", index)}
}

func checkNode(node Node) error {
	if err := transport.CheckHost(node.Name); err != nil {
		return err
	}
	if node.BMC != "" {
		if _, _, err := config.SplitEndpoint(node.BMC); err != nil {
			return fmt.Errorf("the BMC of %s: %w", node.Name, err)
		}
	}
	for _, mac := range node.MACs {
		if _, err := config.ParseMAC(mac.String()); err != nil {
			return fmt.Errorf("the MACs of %s: %w", node.Name, err)
		}
	}
	for _, outlet := range node.Outlets {
		if transport.CheckHost(outlet.PDU) != nil || outlet.Outlet < 1 {
			return fmt.Errorf("an outlet of %s needs a PDU's number or host name, and a number from 1", node.Name)
		}
	}
	return nil
}

func entryOfNode(at yamltree.Origin, node Node) config.NodeEntry {
	entry := config.NodeEntry{
		Origin:     at,
		Nodes:      node.Name,
		Attributes: maps.Clone(node.Attributes),
		Rack:       node.Rack,
		Level:      node.Level,
		BootPath:   node.BootPath,
		BMCAddress: node.BMC,
		CID:        node.CID,
	}
	if node.Address.IsValid() {
		entry.Address = node.Address.String()
	}
	for _, mac := range node.MACs {
		entry.MACs = append(entry.MACs, mac.String())
	}
	for _, outlet := range node.Outlets {
		entry.Outlets = append(entry.Outlets, config.Outlet(outlet))
	}
	return entry
}

// checkGivenHosts refuses a [Node.Host] that differs from the naming rules' name. If it
// were passed over, commands would go to another host than the caller has named.
func (c *Cluster) checkGivenHosts(problems *config.Problems) {
	for i, node := range c.options.Inventory {
		if host := c.HostName(node.Name); node.Host != "" && node.Host != host {
			problems.Add(originOfNode(i), "",
				"the naming rules reach %s as %s, not as %s; change naming.rules, or leave Host empty", node.Name, host, node.Host)
		}
	}
}
