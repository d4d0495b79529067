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
	}
	if len(nodes) == 0 {
		return Import{}, fault.Errorf(fault.Failed, "Slurm lists no node; check that slurm.conf has some")
	}

	entries := make([]config.NodeEntry, len(nodes))
	var notes []string
	for i, node := range nodes {
		features, secretNames := withoutSecretFeatures(node.Features)
		entries[i] = entryOfSlurmNode(node, features)
		for _, secretName := range secretNames {
			note := fmt.Sprintf("the feature %q may hold a secret, and is left out", secretName)
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}

	imported, err := importEntries(name, entries, nil)
	renamed := nodes.Set().Difference(imported.Nodes)
	if err == nil && !renamed.IsEmpty() {
		note := fmt.Sprintf("an inventory has names in lower case, so the slurm commands will not find %v", renamed)
		notes = append(notes, note)
	}
	imported.Notes = notes
	return imported, err
}

// withoutSecretFeatures returns the features that can be imported, and the names of
// those NAME=VALUE features whose value may be a secret.
func withoutSecretFeatures(features []string) (kept, secretNames []string) {
	for _, feature := range features {
		name, _, hasValue := strings.Cut(feature, "=")
		if hasValue && importer.HoldsSecret(feature) {
			secretNames = append(secretNames, name)
		} else {
			kept = append(kept, feature)
		}
	}
	return kept, secretNames
}

func entryOfSlurmNode(node slurm.Node, features []string) config.NodeEntry {
	attributes := map[string]string{
		"partitions": strings.Join(node.Partitions, ","),
		"cpus":       strconv.Itoa(node.CPUs.Total),
		"memoryMiB":  strconv.Itoa(node.MemoryMiB),
		"features":   strings.Join(features, ","),
		"gres":       node.GRES,
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return config.NodeEntry{
		Origin:     yamltree.Origin{File: "Slurm's node " + node.Name},
		Nodes:      strings.ToLower(node.Name),
		Attributes: attributes,
	}
}
