package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/importer"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/slurm"
)

// ImportSlurm makes an inventory of the nodes that Slurm lists, with the attributes
// partitions, cpus, memoryMiB, features and gres. The name is as for [ImportGenders].
func ImportSlurm(ctx context.Context, client *slurm.Client, name string) (Import, error) {
	nodes, err := client.Nodes(ctx, slurm.NodeFilter{})
	if err != nil {
		return Import{}, err
	} else if len(nodes) == 0 {
		return Import{}, fault.Errorf(fault.Failed, "Slurm lists no node; check that slurm.conf has some")
	}
	entries := make([]config.NodeEntry, len(nodes))
	var notes []string
	for i, n := range nodes {
		var features []string
		for _, feature := range n.Features {
			name, _, hasValue := strings.Cut(feature, "=")
			if !hasValue || !importer.HoldsSecret(feature) {
				features = append(features, feature)
				continue
			}
			note := fmt.Sprintf("the feature %q may hold a secret, and is left out", name)
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
		attributes := map[string]string{
			"partitions": strings.Join(n.Partitions, ","), "cpus": strconv.Itoa(n.CPUs.Total), "memoryMiB": strconv.Itoa(n.MemoryMiB),
			"features": strings.Join(features, ","), "gres": n.GRES,
		}
		maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
		entries[i] = config.NodeEntry{Origin: yamltree.Origin{File: "Slurm's node " + n.Name}, Nodes: strings.ToLower(n.Name), Attributes: attributes}
	}
	imported, err := importEntries(name, entries, nil)
	if renamed := nodes.Set().Difference(imported.Nodes); err == nil && !renamed.IsEmpty() {
		notes = append(notes, fmt.Sprintf("an inventory has names in lower case, so the slurm commands will not find %v", renamed))
	}
	imported.Notes = notes
	return imported, err
}
