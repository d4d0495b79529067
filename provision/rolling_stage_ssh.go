package provision

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// This file has what the stages of a reboot and of a command share.

// highestOwnExit is the highest exit status that a program gives itself. A shell reports a program
// that a signal has ended with a higher status.
const highestOwnExit = 128

// prepareWith returns the Prepare function of a stage over ssh that needs nothing looked up. The text
// describes the stage in the preview. With an empty text the stage stays out of the preview.
func (r *rollingRun) prepareWith(text string, step Step) func(context.Context, nodeset.Set) (Step, error) {
	return func(_ context.Context, nodes nodeset.Set) (Step, error) {
		if text != "" {
			step.Actions = []change.Action{{Nodes: nodes, Via: r.Shell.Via, Text: text}}
		}
		return step, nil
	}
}

// newRemotePath returns a new name in a directory of the nodes. Users see the run's id, but cannot
// guess the whole name.
func (r *rollingRun) newRemotePath(dir string) string {
	return dir + "/clusterctl-" + r.state.ID + "-" + rand.Text()[:12]
}

// output runs a short command on a node, and returns what the command printed. Errors call the
// command by the name of the program.
func (r *rollingRun) output(ctx context.Context, n *Node, program string, c transport.Command) (string, error) {
	c.Timeout = probeTimeout
	out, err := transport.Output(ctx, r.Shell.Runner, r.Shell.target(n.Name), program, c)
	return strings.TrimSpace(string(out)), err
}

// outputOnceUp runs a script on a node that may be down for a while, and returns what it printed.
func (r *rollingRun) outputOnceUp(ctx context.Context, n *Node, script transport.Command) (string, error) {
	var answer string
	err := r.awaitNode(ctx, n, func(ctx context.Context) (bool, error) {
		out, err := r.output(ctx, n, "sh", script)
		answer = out
		return err == nil, err
	})
	return answer, err
}

// awaitNode is await with the run's timeout. The run trusts no new host key, and says how to.
func (r *rollingRun) awaitNode(ctx context.Context, n *Node, probe probeFunc) error {
	err := await(ctx, r.waitTimeout(), probe)
	if errors.Is(err, fault.ErrTrust) {
		refresh := remedy("hostkey refresh")(nodeset.OfValid(n.Name))
		return fmt.Errorf("%w; if the new key is genuine, run: %s", err, refresh)
	}
	return err
}

// exitedByItself reports whether err is from a program that chose to fail, and was not cut off.
func exitedByItself(err error) bool {
	exit, exited := errors.AsType[*transport.ExitError](err)
	return exited && exit.Exit <= highestOwnExit
}

// ignoreLostAnswer drops the error of a request that was sent and got no answer. The next stage sees
// what came of the request.
func ignoreLostAnswer(err error) error {
	if errors.Is(err, fault.ErrNotSent) || exitedByItself(err) {
		return err
	}
	return nil
}
