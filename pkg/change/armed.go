package change

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	// staleLinkAge is the age from which a boot link is taken to have been forgotten.
	staleLinkAge = time.Hour
	// linksFreshFor is how long the boot service's answer is shared.
	linksFreshFor = 10 * time.Second
	// linksTimeout bounds the wait for the boot service, which must not hold up a rescue.
	linksTimeout = 10 * time.Second
)

// A BootLink says what a node boots from the network. A one-shot link arms the node: its
// next start reinstalls it.
type BootLink struct {
	Node string
	// Since is when the link was made. Zero is unknown, and counts as long ago.
	Since time.Time
	// Ageless says that the boot service keeps no such time, so the link never counts as forgotten.
	Ageless bool
	// Persistent is a link that stays after a start. That is how some nodes always boot,
	// so the preview names the link, and no rule refuses it.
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

func (r ArmedRule) allows(link BootLink) bool {
	switch r {
	case RefuseArmed:
		return false
	case RefuseStale:
		return link.Ageless || time.Since(link.Since) <= staleLinkAge
	default:
		return true
	}
}

// An ArmedError refuses to start nodes, because the start would reinstall them.
type ArmedError struct {
	// Nodes are the refused nodes.
	Nodes nodeset.Set
	// Links are those of the refused nodes.
	Links []BootLink
	// Rule is the rule that refused the nodes.
	Rule ArmedRule
	// Disarm are the commands that disarm the nodes, if they are known.
	Disarm string
}

func (e *ArmedError) Error() string {
	oldest := slices.MinFunc(e.Links, func(a, b BootLink) int { return a.Since.Compare(b.Since) })
	since := ""
	if !oldest.Since.IsZero() {
		since = " since " + oldest.Since.Local().Format("2006-01-02 15:04")
	}
	text := fmt.Sprintf("refused: %s armed%s, and would be reinstalled by this start", nodesAre(e.Nodes), since)
	return withDisarmCommands(text, e.Disarm)
}

// checkArmed asks the boot service for the preview, and prepares admitArmed.
func (g *Guard) checkArmed(ctx context.Context) error {
	if g.checks.Armed == nil {
		return nil
	}
	asked := time.Now()
	oneShot, persistent, askErr := g.askLinks(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	refused := slices.DeleteFunc(slices.Clone(oneShot), g.checks.IfArmed.allows)
	if len(refused) > 0 {
		return g.refuseArmed(refused)
	}

	if len(oneShot) > 0 {
		g.announced = nodesOf(oneShot)
		note := nodesAre(g.announced) + " armed, and will be reinstalled by this start"
		g.notes = append(g.notes, withDisarmCommands(note, g.disarmCommands(g.announced)))
	}
	if len(persistent) > 0 {
		const format = "if %v starts from the network, a persistent boot link decides what it boots"
		g.notes = append(g.notes, fmt.Sprintf(format, nodesOf(persistent)))
	}
	if askErr != nil {
		g.unchecked = append(g.unchecked, fmt.Sprintf("whether these nodes are armed for a reinstall: %v", askErr))
		return nil
	}
	if g.checks.IfArmed != AllowArmed {
		g.links = g.shareLinks()
		g.links.keep(nil, asked) // the preview names all of them
	}
	return nil
}

// shareLinks returns the answer through which admitArmed asks the boot service again. After
// its first failure the service is left alone, so one that hangs is waited for only once.
func (g *Guard) shareLinks() *sharedAnswer[[]BootLink] {
	failed := false
	return newSharedAnswer(linksFreshFor, func(ctx context.Context) []BootLink {
		if failed {
			return nil
		}
		oneShot, _, err := g.askLinks(ctx)
		failed = err != nil && ctx.Err() == nil
		return slices.DeleteFunc(oneShot, func(link BootLink) bool { return g.announced.Contains(link.Node) })
	})
}

// askLinks returns the links of the guard's nodes. Some links may come with an error.
func (g *Guard) askLinks(ctx context.Context) (oneShot, persistent []BootLink, err error) {
	ctx, cancel := context.WithTimeout(ctx, linksTimeout)
	defer cancel()
	links, err := g.checks.Armed(ctx, g.nodes)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the boot service did not answer within %v", linksTimeout)
	}
	for _, link := range links {
		if link.Persistent {
			persistent = append(persistent, link)
		} else {
			oneShot = append(oneShot, link)
		}
	}
	return oneShot, persistent, err
}

// admitArmed refuses nodes that were armed after the preview, since nobody has agreed to
// their reinstall.
func (g *Guard) admitArmed(ctx context.Context, nodes nodeset.Set) error {
	if g.links == nil {
		return nil
	}
	links, err := g.links.get(ctx)
	if err != nil {
		return err
	}
	var unannounced []BootLink
	for _, link := range links {
		if nodes.Contains(link.Node) {
			unannounced = append(unannounced, link)
		}
	}
	if len(unannounced) == 0 {
		return nil
	}
	return g.refuseArmed(unannounced)
}

func (g *Guard) refuseArmed(links []BootLink) error {
	nodes := nodesOf(links)
	return fault.Wrap(fault.Usage, &ArmedError{
		Nodes:  nodes,
		Links:  links,
		Rule:   g.checks.IfArmed,
		Disarm: g.disarmCommands(nodes),
	})
}

func (g *Guard) disarmCommands(nodes nodeset.Set) string {
	if g.checks.Disarm == nil {
		return ""
	}
	return g.checks.Disarm(nodes)
}

func withDisarmCommands(text, commands string) string {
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
	return nodeset.OfValid(names...)
}
