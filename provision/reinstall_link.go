package provision

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
)

// link prepares [StageLink].
func (r *reinstallation) link(ctx context.Context, nodes nodeset.Set) (Step, error) {
	r.booter = withFixedAddresses(r.Booter)
	return r.booter.Arm(ctx, nodes, BootFile{Path: r.BootPath})
}

// unlink prepares [StageUnlink], which disarms a node whose new system is up. Only a Booter that
// keeps its links needs this stage.
func (r *reinstallation) unlink(ctx context.Context, nodes nodeset.Set) (Step, error) {
	step, err := r.booter.Disarm(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	r.disarm = func(ctx context.Context, n *Node) error {
		if r.disarmed.get(n.Name) {
			return nil
		}
		err := step.All(ctx, []*Node{n})
		// The Step may fail the node through Node.Fail. That failure is returned instead, since
		// the caller decides whether the node has failed.
		if err == nil {
			err = n.err
		}
		n.err = nil
		return err
	}
	return Step{Actions: step.Actions, Each: r.reportingKeptLink(r.disarm)}, nil
}

// disarmEarly removes a link that stays as soon as the node shows a changed host key, which proves
// that the installer has run. If that fails, [StageUnlink] tries again.
func (r *reinstallation) disarmEarly(ctx context.Context, n *Node) {
	hadKeys := n.Facts[factOldKeys] != ""
	if r.disarm == nil || !hadKeys {
		return
	}
	if err := r.disarm(ctx, n); err == nil {
		r.disarmed.set(n.Name, true)
	}
}

// bootState reads the links of one node.
func (r *reinstallation) bootState(ctx context.Context, n *Node) (BootState, error) {
	states, err := r.booter.State(ctx, nodeset.OfValid(n.Name))
	if err != nil {
		return BootState{}, err
	}
	return states[0].Value, nil
}

// stillArmed adds to the error of a node that was reset how to disarm the node.
func (r *reinstallation) stillArmed(n *Node, err error) error {
	state := "unless it has booted from the network it is still armed"
	if r.Booter.KeepsLinks() {
		state = "it is still armed"
	}
	commands := DisarmCommands(nodeset.OfValid(n.Name), r.Booter)
	return fmt.Errorf("%w; %s; to disarm it, run: %s", err, state, commands)
}

// reportingKeptLink wraps the work of a stage. If the work fails while the node's link is still in
// place, the error says so.
func (r *reinstallation) reportingKeptLink(work func(context.Context, *Node) error) func(context.Context, *Node) error {
	return func(ctx context.Context, n *Node) error {
		err := work(ctx, n)
		if err != nil && r.Booter.KeepsLinks() && !r.disarmed.get(n.Name) {
			return r.stillArmed(n, err)
		}
		return err
	}
}
