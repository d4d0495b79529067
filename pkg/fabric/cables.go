package fabric

import (
	"context"
	"errors"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Cable is what is plugged into an adapter, in mlxlink's words. A field is empty
// if mlxlink does not tell it.
type Cable struct {
	Device         string
	State          string
	Speed          string
	Type           string
	Length         string // in metres
	Vendor         string
	Part           string
	Serial         string
	Temperature    string // in °C, with its range
	Recommendation string
}

// Cables returns the cable of each adapter.
func (a *Adapters) Cables(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Cable], error) {
	return onNodes(ctx, a, nodes, "mlxlink", a.readCables)
}

func (a *Adapters) readCables(ctx context.Context, node string) ([]Cable, error) {
	outputs, err := a.runOnDevices(ctx, node, transport.Command{Argv: []string{"mlxlink", "-m"}})
	var cables []Cable
	for _, output := range outputs {
		if cable := parseCable(output.device, output.text); cable.State != "" {
			cables = append(cables, cable)
		}
	}
	if err == nil && cables == nil {
		return nil, errors.New("what mlxlink printed is not understood")
	}
	return cables, err
}

// parseCable reads the "NAME : VALUE" lines of mlxlink.
func parseCable(device, text string) Cable {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, found := strings.Cut(line, " : ")
		value = strings.TrimSpace(value)
		if found && value != "N/A" {
			fields[strings.TrimSpace(name)] = value
		}
	}
	return Cable{
		Device:         device,
		State:          fields["State"],
		Speed:          fields["Speed"],
		Type:           fields["Cable Type"],
		Length:         fields["Transfer Distance [m]"],
		Vendor:         fields["Vendor Name"],
		Part:           fields["Vendor Part Number"],
		Serial:         fields["Vendor Serial Number"],
		Temperature:    fields["Temperature [C]"],
		Recommendation: fields["Recommendation"],
	}
}
