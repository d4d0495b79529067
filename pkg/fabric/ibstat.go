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
	Device   string
	Model    string
	Firmware string
	Ports    []AdapterPort
}

// An AdapterPort is a port as its own node sees it.
type AdapterPort struct {
	Number    int
	LID       int
	GUID      GUID
	State     LinkState
	Physical  string
	Rate      float64 // Gb/s
	LinkLayer string  // InfiniBand or Ethernet
}

// List returns each node's adapters, with their firmware and ports.
func (a *Adapters) List(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Adapter], error) {
	argv := []string{"ibstat"}
	if a.Device != "" {
		argv = append(argv, a.Device)
	}
	return onNodes(ctx, a, nodes, "ibstat", func(ctx context.Context, node string) ([]Adapter, error) {
		out, err := a.output(ctx, node, "ibstat", sbinCommand(argv...))
		adapters := parseAdapters(out)
		if err == nil && adapters == nil {
			err = errNoAdapter
		}
		return adapters, err
	})
}

// parseAdapters reads the output of ibstat, in which each adapter starts with "CA 'NAME'".
func parseAdapters(text string) []Adapter {
	var adapters []Adapter
	for line := range strings.Lines(text) {
		if name, ok := strings.CutPrefix(line, "CA '"); ok {
			adapters = append(adapters, Adapter{Device: strings.TrimRight(name, "'\n")})
			continue
		}
		if len(adapters) == 0 {
			continue
		}
		key, value, _ := strings.Cut(line, ":")
		adapters[len(adapters)-1].setField(strings.TrimSpace(key), strings.TrimSpace(value))
	}
	return adapters
}

// setField takes one line of ibstat. "Port N" starts a port, which gets the lines after it.
func (a *Adapter) setField(key, value string) {
	number, err := strconv.Atoi(strings.TrimPrefix(key, "Port "))
	switch {
	case err == nil:
		a.Ports = append(a.Ports, AdapterPort{Number: number})
	case key == "CA type":
		a.Model = value
	case key == "Firmware version":
		a.Firmware = value
	case len(a.Ports) > 0:
		a.Ports[len(a.Ports)-1].setField(key, value)
	}
}

// setField takes one line of ibstat. A number that cannot be read stays zero.
func (p *AdapterPort) setField(key, value string) {
	switch key {
	case "State":
		p.State = LinkState(value)
		if value == "Initializing" {
			p.State = Initialize
		}
	case "Physical state":
		p.Physical = value
	case "Rate":
		p.Rate = parseRate(value)
	case "Base lid":
		p.LID, _ = strconv.Atoi(value)
	case "Port GUID":
		bits, _ := strconv.ParseUint(value, 0, 64)
		p.GUID = GUID(bits)
	case "Link layer":
		p.LinkLayer = value
		if value == "IB" {
			p.LinkLayer = "InfiniBand"
		}
	}
}

// parseRate reads a rate such as "40 (FDR10)". It returns only finite numbers, which JSON can hold.
func parseRate(text string) float64 {
	number, _, _ := strings.Cut(text, " ")
	rate, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(rate) || math.IsInf(rate, 0) {
		return 0
	}
	return rate
}
