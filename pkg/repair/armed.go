package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// armedByOverride says why a node with this boot override must not be restarted, or nothing.
// The guard sees only boot links, so a repair looks at the override itself.
func armedByOverride(node string, override bmc.Boot) string {
	if !override.DivertsOnce() {
		return ""
	}
	return fmt.Sprintf("it is armed to boot from %s once; to undo that, run: clusterctl bmc boot unset -n %s", override.Source, node)
}

// refusingOverrides returns a step that reads a node's boot override just before it restarts the node.
// The last examination may be old by then, as it is after a resume.
func (c *climb) refusingOverrides(step provision.Step) provision.Step {
	restart := step.Each
	step.Each = func(ctx context.Context, n *provision.Node) error {
		override := c.bmcs.Boot(ctx, nodeset.OfValid(n.Name))[0].Value
		if why := armedByOverride(n.Name, override); why != "" {
			return fault.Mark(errors.New(why), fault.ErrNotSent, change.ErrGuarded)
		}
		return restart(ctx, n)
	}
	return step
}

// holdBackIfMayBeArmed keeps a node from its next rung if it cannot be told whether the node is armed.
// The guard would let the restart through, as a person's rescue. But nobody watches a repair, and a
// restart wipes a node that is armed.
func (c *climb) holdBackIfMayBeArmed(ctx context.Context, n *provision.Node, e examination) error {
	if chartOf(n.Facts).Next.Rung == "" {
		return nil
	}
	links, err := c.armed(ctx, nodeset.OfValid(n.Name))
	isPersistent := func(link change.BootLink) bool { return link.Persistent }
	var doubt string
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && !errors.Is(err, provision.ErrNoBootStatus):
		doubt = "the boot service cannot be asked: " + err.Error()
	case e.overrideErr != nil && slices.ContainsFunc(links, isPersistent):
		// With such a link, the override alone decides whether the node starts an installer.
		doubt = "it has a persistent boot link, and its BMC does not tell its boot override: " + e.overrideErr.Error()
	default:
		return nil
	}
	updateChart(n, func(c *chart) { c.Next = c.leaveAloneIfUntouched(oneLine("it may be armed, since " + doubt)) })
	return nil
}
