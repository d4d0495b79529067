package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// A SecretCheck says whether a secret can be used.
type SecretCheck struct {
	Secret
	Err error
}

// CheckSecrets looks for each of [Cluster.Secrets], for all of the inventory's nodes
// that get it, and with decrypt also opens it. Secret documents that nothing uses
// follow, each with a Source that has no key. No host is asked, except for a group.
// The error tells each problem once, two secrets for one file among them.
func (c *Cluster) CheckSecrets(ctx context.Context, decrypt bool) ([]SecretCheck, error) {
	ctx = secrets.ShareFailures(ctx)
	try := c.findSource
	if decrypt {
		try = c.openSource
	}

	all := c.secretsWithUnused()
	checks := make([]SecretCheck, len(all))
	var allProblems problemList
	for i, secret := range all {
		errs := c.trySources(ctx, secret, try)
		if err := errors.Join(errs...); fault.Of(err) == fault.Interrupted {
			return nil, err
		}
		var problems problemList
		for _, err := range errs {
			problems.add(err)
			allProblems.add(err)
		}
		checks[i] = SecretCheck{Secret: secret, Err: problems.err()}
	}
	_, err := c.assignSecrets(ctx, c.nodeSecrets(), c.Nodes())
	allProblems.add(err)
	return checks, allProblems.err()
}

// secretsWithUnused returns [Cluster.Secrets], and then the Secret documents that nothing uses.
func (c *Cluster) secretsWithUnused() []Secret {
	all := c.Secrets()
	for _, name := range slices.Sorted(maps.Keys(c.store.Secrets)) {
		used := slices.ContainsFunc(all, func(s Secret) bool { return s.Source.Document == name })
		if !used {
			all = append(all, Secret{Source: SecretSource{Document: name}})
		}
	}
	return all
}

// trySources calls try for each source of a secret, and returns the errors. It stops at an interrupt.
func (c *Cluster) trySources(ctx context.Context, s Secret, try func(context.Context, SecretSource) error) []error {
	sources, err := c.sourcesOf(ctx, s)
	if err != nil {
		return []error{err}
	}
	var errs []error
	for _, source := range sources {
		err := try(ctx, source)
		if err != nil {
			errs = append(errs, err)
		}
		if fault.Of(err) == fault.Interrupted {
			break
		}
	}
	return errs
}

// sourcesOf returns the source of a secret, or one for each node if the source has {name}.
func (c *Cluster) sourcesOf(ctx context.Context, s Secret) ([]SecretSource, error) {
	if !strings.Contains(s.Source.String(), nodePlaceholder) {
		return []SecretSource{s.Source}, nil
	}
	nodes, err := c.receivers(ctx, s, c.Nodes())
	if err != nil {
		return nil, err
	}
	var sources []SecretSource
	for node := range nodes.All() {
		source := s.Source.forNode(node)
		// A password is needed only where the settings name it. Elsewhere it is checked if it is there.
		if s.Credential == "" || c.bmcUses(node, s.Credential) || c.findSource(ctx, source) == nil {
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 && s.Credential != "" {
		return nil, usagef("the credential %s: no node has its %v", s.Credential, s.Source)
	}
	return sources, nil
}

// findSource checks that a source is there and is encrypted, which needs no key.
func (c *Cluster) findSource(ctx context.Context, source SecretSource) error {
	if source.File != "" {
		return secrets.CheckAge(ctx, source.File)
	}
	return c.sops.Check(c.secretDocument(source.Document), source.Key)
}

// openSource checks that a source can be decrypted.
func (c *Cluster) openSource(ctx context.Context, source SecretSource) error {
	_, err := c.decrypt(ctx, source)
	return err
}

// A problemList tells each problem once, and only the first few. An interrupt is always told.
type problemList struct {
	seen map[string]bool
	told []error
}

func (l *problemList) add(err error) {
	const mostTold = 10
	if err == nil || l.seen[err.Error()] {
		return
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	l.seen[err.Error()] = true
	if len(l.told) < mostTold || fault.Of(err) == fault.Interrupted {
		l.told = append(l.told, err)
	}
}

func (l *problemList) err() error {
	told := errors.Join(l.told...)
	if untold := len(l.seen) - len(l.told); untold > 0 {
		return errors.Join(told, fmt.Errorf("and %d more", untold))
	}
	return told
}
