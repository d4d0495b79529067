package fabric

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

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
