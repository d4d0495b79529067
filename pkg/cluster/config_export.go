package cluster

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/exporter"
)

// An ExportFormat is the file of another program.
type ExportFormat string

// These are the formats of [Cluster.Export].
const (
	ExportAnsible      ExportFormat = "ansible"      // a YAML inventory, with groups, addresses and attributes
	ExportClusterShell ExportFormat = "clustershell" // a YAML file for groups.d
	ExportGenders      ExportFormat = "genders"      // attributes and groups, for pdsh and nodeattr
	ExportHosts        ExportFormat = "hosts"        // lines for /etc/hosts
	ExportConMan       ExportFormat = "conman"       // a console for each node, for conman.conf
)

// exportFormats says how each format is written, and whether the group sources must be asked for it.
var exportFormats = map[ExportFormat]struct {
	write     func(exporter.Site) (*exporter.File, error)
	hasGroups bool
}{
	ExportAnsible:      {write: exporter.Ansible, hasGroups: true},
	ExportClusterShell: {write: exporter.ClusterShell, hasGroups: true},
	ExportGenders:      {write: exporter.Genders, hasGroups: true},
	ExportHosts:        {write: exporter.Hosts},
	ExportConMan:       {write: exporter.ConMan},
}

// An Export is the inventory as the file of another program.
type Export struct {
	Format ExportFormat `json:"format"`
	Text   string       `json:"text"`
	// Notes say what the format cannot hold, and which groups have another name in it.
	Notes []string `json:"notes,omitempty"`
}

// Export writes nodes of the inventory in a format. It holds no credential. If a group
// source fails there is no export, since a file that lacks a group would pass for whole.
func (c *Cluster) Export(ctx context.Context, format ExportFormat, nodes nodeset.Set) (Export, error) {
	how, known := exportFormats[format]
	if !known {
		return Export{}, usagef("%q is no format; choose ansible, clustershell, genders, hosts or conman", format)
	}
	if nodes.IsEmpty() {
		return Export{}, usagef("there is no node to export; add the nodes to a NodeInventory")
	}
	list, err := c.Inventory(nodes)
	if err != nil {
		return Export{}, err
	}

	site := exporter.Site{Nodes: c.exportedNodes(list), DefaultSource: c.groups().DefaultSource()}
	var notes []string
	if how.hasGroups {
		site.Groups, notes, err = c.exportedGroups(ctx, nodes)
		if err != nil {
			return Export{}, err
		}
	}
	file, err := how.write(site)
	if err != nil {
		return Export{}, err
	}
	return Export{Format: format, Text: file.Text(), Notes: append(notes, file.Notes()...)}, nil
}

func (c *Cluster) exportedNodes(list []Node) []exporter.Node {
	nodesOfBMC := map[string]int{}
	for node := range c.Nodes().All() {
		nodesOfBMC[c.BMCAddress(node)]++
	}
	exported := make([]exporter.Node, len(list))
	for i, node := range list {
		_, bmcName := c.namesOf(node.Name)
		exported[i] = exporter.Node{
			Name:       node.Name,
			Host:       node.Host,
			Address:    node.Address,
			BMC:        node.BMC,
			BMCName:    bmcName,
			SharesBMC:  nodesOfBMC[node.BMC] > 1,
			CID:        node.CID,
			BootPath:   node.BootPath,
			Attributes: node.Attributes,
		}
		for _, mac := range node.MACs {
			exported[i].MACs = append(exported[i].MACs, mac.String())
		}
	}
	return exported
}

// exportedGroups returns the groups of the configured sources, cut down to the nodes. Its
// note names the members that the inventory lacks.
func (c *Cluster) exportedGroups(ctx context.Context, nodes nodeset.Set) ([]exporter.Group, []string, error) {
	groups, err := c.Groups(ctx)
	if err != nil {
		return nil, nil, err
	}
	var exported []exporter.Group
	var strangers nodeset.Builder
	for _, group := range groups {
		strangers.AddSet(c.notInInventory(group.Nodes))
		members := group.Nodes.Intersect(nodes)
		if members.IsEmpty() {
			continue
		}
		exported = append(exported, exporter.Group{
			Source:        group.Source,
			Name:          group.Name,
			Nodes:         members,
			FromAttribute: c.settings.Groups.Sources[group.Source].Attribute != "",
		})
	}
	unknown := strangers.Set()
	if unknown.IsEmpty() {
		return exported, nil, nil
	}
	return exported, []string{fmt.Sprintf("%v: left out of their groups, since the inventory lacks them", unknown)}, nil
}
