package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// A SecretSource is either an age file, or a key of a Secret document. In the
// source of a file for nodes, {name} stands for the node.
type SecretSource struct{ File, Document, Key string }

// String returns the file, or DOCUMENT/KEY.
func (s SecretSource) String() string {
	return cmp.Or(s.File, strings.TrimSuffix(s.Document+"/"+s.Key, "/"))
}

const nodePlaceholder = "{name}"

func (s SecretSource) of(node string) SecretSource {
	s.File, s.Key = strings.ReplaceAll(s.File, nodePlaceholder, node), strings.ReplaceAll(s.Key, nodePlaceholder, node)
	return s
}

// A Secret is something encrypted that the configuration uses.
type Secret struct {
	Source SecretSource
	// Credential names the credential whose password this is. If it is empty, the
	// rest describes a file for nodes, as in [secrets.File].
	Credential   string
	Target       string
	Mode         uint32
	Owner, Group string
	// Nodes is the expression for the nodes that get it, or empty for all.
	Nodes string
}

// Secrets lists the files for nodes in the order of services.cinc.secrets, and then
// the encrypted passwords.
func (c *Cluster) Secrets() []Secret {
	all := c.nodeSecrets()
	for _, name := range slices.Sorted(maps.Keys(c.settings.Credentials)) {
		switch p := c.settings.Credentials[name].Password; {
		case p.AgeFile != "":
			all = append(all, Secret{Credential: name, Source: SecretSource{File: p.AgeFile}})
		case p.SecretRef != nil:
			all = append(all, Secret{Credential: name, Source: SecretSource{Document: p.SecretRef.Name, Key: p.SecretRef.Key}})
		}
	}
	return all
}

func (c *Cluster) nodeSecrets() (all []Secret) {
	for _, entry := range c.settings.Services.Cinc.Secrets {
		mode, _ := strconv.ParseUint(strings.TrimPrefix(cmp.Or(entry.Mode, "0600"), "0o"), 8, 12) // Open has checked it
		s := Secret{
			Source: SecretSource{File: entry.Source}, Target: path.Clean(entry.Target),
			Mode: uint32(mode), Owner: entry.Owner, Group: entry.Group, Nodes: entry.Nodes,
		}
		if ref := entry.SecretRef; ref != nil {
			s.Source = SecretSource{Document: ref.Name, Key: ref.Key}
		}
		all = append(all, s)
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

func (c *Cluster) secretDocument(name string) secrets.Document {
	return secrets.Document{Name: name, File: c.store.Secrets[name].Origin.File, Text: c.store.SecretFiles[name]}
}

func (c *Cluster) decrypt(ctx context.Context, s SecretSource) (secrets.Value, error) {
	switch {
	case s.File != "":
		return c.keyring.Decrypt(ctx, s.File)
	case c.options.LoopbackOnly:
		return secrets.Value{}, fault.Errorf(fault.Usage, "a simulated cluster runs nothing on this machine, and so no sops")
	}
	return c.sops.Value(ctx, c.secretDocument(s.Document), s.Key)
}

// problemList tells each problem once, and only the first few.
type problemList struct {
	seen map[string]bool
	told []error
}

func (l *problemList) add(err error) {
	const most = 10
	if err == nil || l.seen[err.Error()] {
		return
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	if l.seen[err.Error()] = true; len(l.told) < most || fault.Of(err) == fault.Interrupted {
		l.told = append(l.told, err)
	}
}

func (l *problemList) err() error {
	if untold := len(l.seen) - len(l.told); untold > 0 {
		return errors.Join(errors.Join(l.told...), fmt.Errorf("and %d more", untold))
	}
	return errors.Join(l.told...)
}
