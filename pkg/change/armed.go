package change

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// staleLink is the age from which a boot link is taken to have been forgotten.
const staleLink = time.Hour

// A BootLink says what a node boots from the network. A one-shot link arms the node: its
// next start reinstalls it.
type BootLink struct {
	Node string
	// Since is when the link was made. Zero is unknown, and counts as long ago.
	Since time.Time
	// Persistent is a link that stays after a start. That is how some nodes always boot,
	// so the preview names it, and no rule refuses it.
	Persistent bool
}

// An ArmedCheck returns the link of each node that has one. If only some of the boot
// services answer, it returns their links together with an error. It must return when ctx ends.
type ArmedCheck func(ctx context.Context, nodes nodeset.Set) ([]BootLink, error)

// An ArmedRule says which armed nodes may be started.
type ArmedRule int

// The rules. The preview names each armed node that is let through.
const (
	RefuseStale ArmedRule = iota // refuse a node whose link is over an hour old
	AllowArmed                   // the operator has said that a reinstall is meant
	RefuseArmed                  // refuse every armed node, as for an agent
)

func (r ArmedRule) refuses(link BootLink) bool {
	return r == RefuseArmed || r == RefuseStale && time.Since(link.Since) > staleLink
}

// An ArmedError refuses to start nodes, because the start would reinstall them.
type ArmedError struct {
	// Links are those of the refused nodes.
	Links []BootLink
	// Rule is the rule that refused them.
	Rule ArmedRule
	// Disarm are the commands that disarm the nodes, if they are known.
	Disarm string
}

func (e *ArmedError) Error() string {
	nodes := nodesOf(e.Links)
	oldest := slices.MinFunc(e.Links, func(a, b BootLink) int { return a.Since.Compare(b.Since) })
	since := ""
	if !oldest.Since.IsZero() {
		since = " since " + oldest.Since.Local().Format("2006-01-02 15:04")
	}
	text := fmt.Sprintf("refused: %s armed%s, and would be reinstalled by this start", subject(nodes), since)
	return withDisarm(text, e.Disarm)
}

// armedNote tells the operator what starting the nodes will do.
func armedNote(nodes nodeset.Set, disarm string) string {
	return withDisarm(subject(nodes)+" armed, and will be reinstalled by this start", disarm)
}

// persistentNote points out links that pass every rule.
func persistentNote(links []BootLink) string {
	return fmt.Sprintf("if %v starts from the network, a persistent boot link decides what it boots", nodesOf(links))
}

// splitLinks separates the one-shot links from the persistent ones.
func splitLinks(links []BootLink) (oneShot, persistent []BootLink) {
	for _, link := range links {
		if link.Persistent {
			persistent = append(persistent, link)
		} else {
			oneShot = append(oneShot, link)
		}
	}
	return oneShot, persistent
}

func withDisarm(text, commands string) string {
	if commands == "" {
		return text
	}
	return text + "; to disarm, run: " + commands
}

func nodesOf(links []BootLink) nodeset.Set {
	names := make([]string, len(links))
	for i, link := range links {
		names[i] = link.Node
	}
	nodes, _ := nodeset.Of(names...) // they came out of a set
	return nodes
}
