package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

// The checks of this file find what would fail only when a secret or a tunnel is used.
// Open does not make them, so that such a mistake stops no other command.

// checkNodeSecretKeys reports the nodes for which a key with {name} in it is missing
// from its Secret.
func (c *Cluster) checkNodeSecretKeys(ctx context.Context, problems *config.Problems) {
	for i, secret := range c.nodeSecrets() {
		document, known := c.store.Secrets[secret.Source.Document]
		if !known || !strings.Contains(secret.Source.Key, nodePlaceholder) {
			continue
		}
		receivers, err := c.receivers(ctx, secret, c.Nodes())
		if err != nil {
			continue // checkNodeSets has reported the set, or only a host knows it
		}
		lacking := receivers.Filter(func(node string) bool {
			return !document.HasKey(secret.Source.forNode(node).Key)
		})
		if lacking.IsEmpty() {
			continue
		}
		written := c.settings.Tree.Get("services", "cinc", "secrets", strconv.Itoa(i), "secretRef", "key")
		problems.Add(written.Origin, fmt.Sprintf("services.cinc.secrets[%d].secretRef.key", i),
			"the Secret %s has no key %q for %v; add those keys, or leave these nodes out under nodes",
			secret.Source.Document, secret.Source.Key, lacking)
	}
}

// checkPasswordKeys does the same for the credentials, and the nodes whose BMCs use them. A
// credential that only a command line names must have the key of at least one node.
func (c *Cluster) checkPasswordKeys(problems *config.Problems) {
	for _, secret := range c.Secrets() {
		document, known := c.store.Secrets[secret.Source.Document]
		if secret.Credential == "" || !known || !strings.Contains(secret.Source.Key, nodePlaceholder) {
			continue
		}
		lacking := c.Nodes().Filter(func(node string) bool { return !document.HasKey(secret.Source.forNode(node).Key) })
		if lacking.Len() < c.Nodes().Len() {
			lacking = lacking.Filter(func(node string) bool { return c.bmcUses(node, secret.Credential) })
		}
		if lacking.IsEmpty() {
			continue
		}
		written := c.settings.Tree.Get("credentials", secret.Credential, "password", "secretRef", "key")
		problems.Add(written.Origin, "credentials."+secret.Credential+".password.secretRef.key",
			"the Secret %s has no key %q for %v; add those keys", secret.Source.Document, secret.Source.Key, lacking)
	}
}

// checkTunnels reports all that would keep a tunnel from being started.
func (c *Cluster) checkTunnels(problems *config.Problems) {
	for name, settings := range c.settings.Tunnels {
		earlier := len(*problems)
		written := c.settings.Tree.Get("tunnels", name)
		report := func(list string, index int, err error) {
			if err != nil {
				origin := written.Get(list, strconv.Itoa(index)).Origin
				problems.Add(origin, fmt.Sprintf("tunnels.%s.%s[%d]", name, list, index), "%v", err)
			}
		}
		for i, option := range settings.Options {
			report("options", i, tunnel.Tunnel{Name: name, Options: []string{option}}.Check())
		}
		for i, exclude := range settings.Excludes {
			_, err := c.fillExclude(exclude)
			report("excludes", i, err)
		}
		if len(*problems) > earlier || written == nil {
			continue
		}
		if err := c.tunnel(name).Check(); err != nil {
			problems.Add(written.Origin, "tunnels."+name, "%v", err)
		}
	}
}
