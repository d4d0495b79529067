package bmc

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// BIOS reads the BIOS attributes of each node, over Redfish. The values of
// passwords, hashes and the like read "[hidden]".
func (c *Client) BIOS(ctx context.Context, nodes nodeset.Set) fanout.Results[[]Setting] {
	return readAll(ctx, c.locateAll(nodes).redfishOnly(), "BIOS settings", overRedfish((*redfishDriver).bios))
}

func (d *redfishDriver) bios(ctx context.Context) ([]Setting, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	var bios struct{ Attributes map[string]json.RawMessage }
	if s.Bios.Path != "" {
		if err := redfish.IgnoreAbsent(d.conn.Read(ctx, s.Bios.Path, &bios)); err != nil {
			return nil, err
		}
	}
	if len(bios.Attributes) == 0 {
		return nil, unsupported("this BMC offers no BIOS settings")
	}
	var settings []Setting
	for name, raw := range bios.Attributes {
		value := hidden
		if !isSecret(name) {
			value = attributeText(raw)
		}
		settings = append(settings, Setting{Name: name, Value: value})
	}
	return sortedSettings(settings), nil
}

// attributeText returns a string's text, and any other value as JSON on one line.
func attributeText(raw json.RawMessage) string {
	// HPE Cray EX puts each value into an object that describes the attribute.
	var described struct {
		Current json.RawMessage `json:"current_value"`
	}
	if json.Unmarshal(raw, &described) == nil && described.Current != nil {
		raw = described.Current
	}
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	return strings.Join(strings.Fields(string(raw)), " ")
}
