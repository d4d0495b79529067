package fabric

import (
	"context"
	"errors"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Cable is what is plugged into an adapter, in mlxlink's words. What it does not
// tell is empty.
type Cable struct {
	Device, State, Speed string
	Type, Length         string // the length is in metres
	Vendor, Part, Serial string
	Temperature          string // in °C, with its range
	Recommendation       string
}

// Cables returns the cable of each adapter.
func (a *Adapters) Cables(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Cable], error) {
	return onNodes(ctx, a, nodes, "mlxlink", func(ctx context.Context, node string) ([]Cable, error) {
		cables, err := onDevices(ctx, a, node, transport.Command{Argv: []string{"mlxlink", "-m"}}, parseCable)
		if err == nil && cables == nil {
			err = errors.New("what mlxlink printed is not understood")
		}
		return cables, err
	})
}

func parseCable(device, text string) []Cable {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, " : "); ok && strings.TrimSpace(value) != "N/A" {
			fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	if fields["State"] == "" {
		return nil
	}
	return []Cable{{
		Device: device, State: fields["State"], Speed: fields["Speed"], Type: fields["Cable Type"], Length: fields["Transfer Distance [m]"],
		Vendor: fields["Vendor Name"], Part: fields["Vendor Part Number"], Serial: fields["Vendor Serial Number"],
		Temperature: fields["Temperature [C]"], Recommendation: fields["Recommendation"],
	}}
}
