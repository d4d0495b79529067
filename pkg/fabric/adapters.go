package fabric

import (
	"context"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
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

// An Adapter is a device as ibstat shows it.
type Adapter struct {
	Device, Model, Firmware string
	Ports                   []AdapterPort
}

// An AdapterPort is a port as its own node sees it.
type AdapterPort struct {
	Number, LID int
	GUID        GUID
	State       LinkState
	Physical    string
	Rate        float64 // Gb/s
	LinkLayer   string  // InfiniBand or Ethernet
}

var errNoAdapter = errors.New("it has no InfiniBand adapter, or the driver is not loaded")

// List returns each node's adapters, with their firmware and ports.
func (a *Adapters) List(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Adapter], error) {
	argv := []string{"ibstat"}
	if a.Device != "" {
		argv = append(argv, a.Device)
	}
	return onNodes(ctx, a, nodes, "ibstat", func(ctx context.Context, node string) ([]Adapter, error) {
		out, err := a.output(ctx, node, "ibstat", program(argv...))
		adapters := parseAdapters(out)
		if err == nil && adapters == nil {
			err = errNoAdapter
		}
		return adapters, err
	})
}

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

func parseAdapters(text string) (adapters []Adapter) {
	for line := range strings.Lines(text) {
		if name, ok := strings.CutPrefix(line, "CA '"); ok {
			adapters = append(adapters, Adapter{Device: strings.TrimRight(name, "'\n")})
		} else if len(adapters) > 0 {
			key, value, _ := strings.Cut(line, ":")
			adapters[len(adapters)-1].take(strings.TrimSpace(key), strings.TrimSpace(value))
		}
	}
	return adapters
}

func (a *Adapter) take(key, value string) {
	number, err := strconv.Atoi(strings.TrimPrefix(key, "Port "))
	switch {
	case err == nil:
		a.Ports = append(a.Ports, AdapterPort{Number: number})
	case key == "CA type":
		a.Model = value
	case key == "Firmware version":
		a.Firmware = value
	case len(a.Ports) > 0:
		a.Ports[len(a.Ports)-1].take(key, value)
	}
}

// take leaves a number that it cannot read at zero.
func (p *AdapterPort) take(key, value string) {
	switch key {
	case "State":
		if p.State = LinkState(value); value == "Initializing" {
			p.State = Initialize
		}
	case "Physical state":
		p.Physical = value
	case "Rate":
		rate, _, _ := strings.Cut(value, " ")
		if rate, err := strconv.ParseFloat(rate, 64); err == nil && !math.IsNaN(rate) && !math.IsInf(rate, 0) {
			p.Rate = rate
		}
	case "Base lid":
		p.LID, _ = strconv.Atoi(value)
	case "Port GUID":
		bits, _ := strconv.ParseUint(value, 0, 64)
		p.GUID = GUID(bits)
	case "Link layer":
		if p.LinkLayer = value; value == "IB" {
			p.LinkLayer = "InfiniBand"
		}
	}
}
