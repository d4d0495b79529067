package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// nodePlaceholder stands for the node in the source of a file for nodes.
const nodePlaceholder = "{name}"

// A SecretSource is either an age file, or a key of a Secret document. In the
// source of a file for nodes, {name} stands for the node.
type SecretSource struct {
	File     string
	Document string
	Key      string
}

// String returns the file, or DOCUMENT/KEY.
func (s SecretSource) String() string {
	if s.File != "" {
		return s.File
	}
	return strings.TrimSuffix(s.Document+"/"+s.Key, "/")
}

// forNode returns the source with the node in place of {name}.
func (s SecretSource) forNode(node string) SecretSource {
	s.File = strings.ReplaceAll(s.File, nodePlaceholder, node)
	s.Key = strings.ReplaceAll(s.Key, nodePlaceholder, node)
	return s
}

// A Secret is something encrypted that the configuration uses.
type Secret struct {
	Source SecretSource
	// Credential names the credential whose password this is. If it is empty, the
	// other fields describe a file for nodes, as in [secrets.File].
	Credential string
	Target     string
	Mode       uint32
	Owner      string
	Group      string
	// Nodes is the expression for the nodes that get the file, or empty for all.
	Nodes string
}

// Secrets lists the files for nodes in the order of services.cinc.secrets, and then
// the encrypted passwords.
func (c *Cluster) Secrets() []Secret {
	all := c.nodeSecrets()
	for _, name := range slices.Sorted(maps.Keys(c.settings.Credentials)) {
		password := c.settings.Credentials[name].Password
		var source SecretSource
		switch {
		case password.AgeFile != "":
			source = SecretSource{File: password.AgeFile}
		case password.SecretRef != nil:
			source = SecretSource{Document: password.SecretRef.Name, Key: password.SecretRef.Key}
		default:
			continue
		}
		all = append(all, Secret{Credential: name, Source: source})
	}
	return all
}

// nodeSecrets returns the entries of services.cinc.secrets.
func (c *Cluster) nodeSecrets() []Secret {
	var all []Secret
	for _, entry := range c.settings.Services.Cinc.Secrets {
		source := SecretSource{File: entry.Source}
		if ref := entry.SecretRef; ref != nil {
			source = SecretSource{Document: ref.Name, Key: ref.Key}
		}
		octal := strings.TrimPrefix(cmp.Or(entry.Mode, "0600"), "0o")
		mode, _ := strconv.ParseUint(octal, 8, 12) // Open has checked it
		all = append(all, Secret{
			Source: source,
			Target: path.Clean(entry.Target),
			Mode:   uint32(mode),
			Owner:  entry.Owner,
			Group:  entry.Group,
			Nodes:  entry.Nodes,
		})
	}
	return all
}

// receivers returns those of the nodes that get a secret.
func (c *Cluster) receivers(ctx context.Context, s Secret, nodes nodeset.Set) (nodeset.Set, error) {
	if s.Nodes == "" {
		return nodes, nil
	}
	chosen, err := c.Select(ctx, s.Nodes)
	if err != nil {
		return chosen, fmt.Errorf("the nodes that get %s: %w", s.Target, err)
	}
	return nodes.Intersect(chosen), nil
}

// assignSecrets returns which of the nodes get each entry. It refuses two entries
// that would be the same file on a node.
func (c *Cluster) assignSecrets(ctx context.Context, entries []Secret, nodes nodeset.Set) ([]nodeset.Set, error) {
	var assigned []nodeset.Set
	for _, entry := range entries {
		receivers, err := c.receivers(ctx, entry, nodes)
		if err != nil {
			return nil, err
		}
		for i, earlier := range assigned {
			both := receivers.Intersect(earlier)
			if entries[i].Target == entry.Target && !both.IsEmpty() {
				return nil, usagef("both %v and %v are to be %s on %v; "+
					"in services.cinc.secrets, drop one or give them other nodes",
					entries[i].Source, entry.Source, entry.Target, both)
			}
		}
		assigned = append(assigned, receivers)
	}
	return assigned, nil
}

func (c *Cluster) secretDocument(name string) secrets.Document {
	return secrets.Document{
		Name: name,
		File: c.store.Secrets[name].Origin.File,
		Text: c.store.SecretFiles[name],
	}
}

// decrypt opens a source, with age or with sops.
func (c *Cluster) decrypt(ctx context.Context, s SecretSource) (secrets.Value, error) {
	if s.File != "" {
		return c.keyring.Decrypt(ctx, s.File)
	}
	if c.options.LoopbackOnly {
		return secrets.Value{}, usagef("a simulated cluster runs nothing on this machine, and so no sops")
	}
	return c.sops.Value(ctx, c.secretDocument(s.Document), s.Key)
}
