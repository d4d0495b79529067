package fabric

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Adapters reads and configures the adapters of nodes by logging in to them. All
// but [Adapters.List] need root there, and NVIDIA's firmware tools.
type Adapters struct {
	Runner transport.Runner
	// Target says how to reach a node, and Via says so in words, for a preview.
	Target func(node string) transport.Target
	Via    string
	// Limit is the most nodes at once, and Timeout bounds a command. Zero is no timeout.
	Limit   int
	Timeout time.Duration
	// Device is the one adapter to work on, such as mlx5_0. Empty means all.
	Device string
}

var errNoAdapter = errors.New("it has no InfiniBand adapter, or the driver is not loaded")

var deviceName = regexp.MustCompile(`^(\w[\w.:-]*)?$`)

func (a *Adapters) check() error {
	if a.Target == nil {
		return fault.Errorf(fault.Usage, "the adapters have no Target")
	} else if deviceName.MatchString(a.Device) {
		return nil
	}
	return fault.Errorf(fault.Usage, "%q is not the name of an adapter, such as mlx5_0", a.Device)
}

func onNodes[T any](ctx context.Context, a *Adapters, nodes nodeset.Set, name string, f fanout.Func[T]) (fanout.Results[T], error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	results := fanout.Map(ctx, nodes, fanout.Options{Name: name, Limit: a.Limit}, f)
	return results, results.Err()
}

func (a *Adapters) output(ctx context.Context, node, name string, command transport.Command) (string, error) {
	command.Timeout = a.Timeout
	out, err := transport.Output(ctx, a.Runner, a.Target(node), name, command)
	return string(out), err
}
