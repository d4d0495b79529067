package provision

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Shell says how commands reach the nodes.
type Shell struct {
	Runner transport.Runner
	// Target gives the way to a node. If it is nil, a node's name is its host name.
	Target func(node string) transport.Target
	// Via describes that way for a preview: "ssh as root".
	Via string
	// Limit is the most nodes that are worked on at once.
	Limit int
	// Timeout bounds a command that only reads. Zero is no timeout.
	Timeout time.Duration
}

func (s Shell) target(node string) transport.Target {
	if s.Target == nil {
		return transport.Target{Name: node}
	}
	return s.Target(node)
}

// uptime logs in to a node, and returns how long ago it started.
func (s Shell) uptime(ctx context.Context, target transport.Target) (time.Duration, error) {
	cat := transport.Command{Argv: []string{"cat", "/proc/uptime"}, Timeout: probeTimeout}
	out, err := transport.Output(ctx, s.Runner, target, "cat", cat)
	if err != nil {
		return 0, err
	}
	word, _, _ := strings.Cut(string(out), " ")
	seconds, err := strconv.ParseFloat(word, 64)
	if err != nil {
		return 0, errors.New("/proc/uptime does not start with a number")
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

// step returns a Step that runs a command on each node. The preview shows text. A node's error
// names the program, and has the last line that the command printed.
func (s Shell) step(nodes nodeset.Set, program, text string, command transport.Command) Step {
	return Step{
		Actions: []change.Action{{Nodes: nodes, Via: s.Via, Text: text}},
		Pace:    fanout.Options{Limit: s.Limit},
		Each: func(ctx context.Context, n *Node) error {
			stdout, err := transport.Output(ctx, s.Runner, s.target(n.Name), program, command)
			if exit, ok := errors.AsType[*transport.ExitError](err); ok {
				exit.Said = lastLineSaid(exit, stdout)
			}
			return err
		},
	}
}

// lastLineSaid returns the last line of a failed command's stderr, or else of its stdout.
func lastLineSaid(exit *transport.ExitError, stdout []byte) string {
	said := exit.Said
	// If stderr was empty, the error has only the start of stdout.
	if whole := strings.TrimSpace(string(stdout)); strings.HasPrefix(whole, said) {
		said = whole
	}
	return said[strings.LastIndexByte(said, '\n')+1:]
}
