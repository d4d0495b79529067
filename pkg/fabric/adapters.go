package fabric

import (
	"context"
	"errors"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Adapters reads and configures the adapters of nodes by logging in to the nodes. All
// methods but [Adapters.List] need root there, and NVIDIA's firmware tools or mstflint.
type Adapters struct {
	Runner transport.Runner
	// Target says how to reach a node.
	Target func(node string) transport.Target
	// Via says in words how nodes are reached, for a preview.
	Via string
	// Limit is the most nodes at once.
	Limit int
	// Timeout bounds a command. Zero is no timeout.
	Timeout time.Duration
	// Device is the one adapter to work on, such as mlx5_0. Empty means all.
	Device string
}

var errNoAdapter = errors.New("it has no InfiniBand adapter, or the driver is not loaded")

var deviceName = lazy.Regexp(`^\w[\w.:-]*$`)

// check refuses fields that are wrong whatever the nodes are.
func (a *Adapters) check() error {
	if a.Target == nil {
		return fault.Errorf(fault.Usage, "the adapters have no Target")
	}
	return checkDevice(a.Device)
}

// checkDevice refuses what cannot be the name of an adapter. It accepts the empty name.
func checkDevice(name string) error {
	if name != "" && !deviceName().MatchString(name) {
		return fault.Errorf(fault.Usage, "%q is not the name of an adapter, such as mlx5_0", name)
	}
	return nil
}

// onNodes does the work on each node, as a progress step with that name.
func onNodes[T any](
	ctx context.Context, a *Adapters, nodes nodeset.Set, name string, work fanout.Func[T],
) (fanout.Results[T], error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	results := fanout.Map(ctx, nodes, fanout.Options{Name: name, Limit: a.Limit}, work)
	return results, results.Err()
}

// output runs a command on a node and returns its stdout, also after a failure.
func (a *Adapters) output(ctx context.Context, node, program string, command transport.Command) (string, error) {
	command.Timeout = a.Timeout
	out, err := transport.Output(ctx, a.Runner, a.Target(node), program, command)
	return string(out), err
}
