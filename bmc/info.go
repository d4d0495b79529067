package bmc

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// Info is what Redfish says about a node's system. What Redfish leaves out is empty.
type Info struct {
	Path         string
	Power        PowerState
	Health       Severity // the worse of the system's own and that of its parts
	Manufacturer string
	Model        string
	Serial       string
	BIOS         string // the version
	ResetTypes   []string
	BootSources  []BootSource
}

// Info reads the system of each node, over Redfish.
func (c *Client) Info(ctx context.Context, nodes nodeset.Set) fanout.Results[Info] {
	return readAll(ctx, c.locateAll(nodes).redfishOnly(), "system", overRedfish((*redfishDriver).info))
}

func (d *redfishDriver) info(ctx context.Context) (Info, error) {
	s, err := d.system(ctx)
	if err != nil {
		return Info{}, err
	}
	info := Info{
		Path:         s.Path,
		Power:        PowerState(s.PowerState),
		Health:       max(severityOf(s.Status.Health), severityOf(s.Status.HealthRollup)),
		Manufacturer: strings.TrimSpace(s.Manufacturer),
		Model:        strings.TrimSpace(s.Model),
		Serial:       strings.TrimSpace(s.SerialNumber),
		BIOS:         s.BiosVersion,
	}
	for _, target := range s.Boot.AllowedTargets {
		info.BootSources = append(info.BootSources, BootSource(target))
	}
	info.ResetTypes, err = d.listedResets(ctx, s)
	return info, err
}
