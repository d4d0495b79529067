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
	// Target gives the way to a node. If nil, its name is its host name.
	Target func(node string) transport.Target
	// Via says the same for a preview: "ssh as root".
	Via string
	// Limit is the most nodes at once, and Timeout bounds a command that only reads. Zero is no
	// timeout.
	Limit   int
	Timeout time.Duration
}

func (s Shell) target(node string) transport.Target {
	if s.Target == nil {
		return transport.Target{Name: node}
	}
	return s.Target(node)
}

// uptime logs in to a node, and returns how long ago it started.
func (s Shell) uptime(ctx context.Context, t transport.Target) (time.Duration, error) {
	out, err := transport.Output(ctx, s.Runner, t, "cat", transport.Command{
		Argv:    []string{"cat", "/proc/uptime"},
		Timeout: probeTimeout,
	})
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

// step runs a command on each node. Its error has the last line that the command printed.
func (s Shell) step(nodes nodeset.Set, program, text string, c transport.Command) Step {
	return Step{
		Actions: []change.Action{{Nodes: nodes, Via: s.Via, Text: text}},
		Pace:    fanout.Options{Limit: s.Limit},
		Each: func(ctx context.Context, n *Node) error {
			out, err := transport.Output(ctx, s.Runner, s.target(n.Name), program, c)
			if exit, ok := errors.AsType[*transport.ExitError](err); ok {
				said := exit.Said
				if strings.HasPrefix(strings.TrimSpace(string(out)), said) { // which is only the start of stdout
					said = strings.TrimSpace(string(out))
				}
				exit.Said = said[strings.LastIndexByte(said, '\n')+1:]
			}
			return err
		},
	}
}
