package bmc

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

var (
	// dellID matches Dell's ids, which are STAGE-NUMBER-VERSION__DEVICE. The device may be missing.
	dellID = regexp.MustCompile(`^(Installed|Current|Previous|Available)-(\d+)-.*?(?:__(.+))?$`)
	// macSuffix matches the MAC address in which Dell's names of network cards end.
	macSuffix = regexp.MustCompile(`[ -]+(?:[[:xdigit:]]{2}:){5,}[[:xdigit:]]{2}$`)
)

// Firmware reads the installed firmware versions of each node, over Redfish.
// Components have names that are the same on machines of one model. A result with
// [ErrIncomplete] has the components that could be read.
func (c *Client) Firmware(ctx context.Context, nodes nodeset.Set) fanout.Results[[]Setting] {
	return readAll(ctx, c.locateAll(nodes).redfishOnly(), "firmware", overRedfish((*redfishDriver).firmware))
}

func (d *redfishDriver) firmware(ctx context.Context) ([]Setting, error) {
	survey := d.conn.Survey()
	listed := survey.Firmware(ctx)
	if len(listed) == 0 && survey.Err() != nil {
		return nil, survey.Err()
	}
	if listed == nil {
		return nil, unsupported("this BMC has no firmware inventory")
	}
	installed := installedComponents(listed)

	idsByName := map[string][]string{}
	for _, c := range installed {
		if !slices.Contains(idsByName[c.Name], c.ID) {
			idsByName[c.Name] = append(idsByName[c.Name], c.ID)
		}
	}
	var settings []Setting
	for _, c := range installed {
		name := c.Name
		if len(idsByName[name]) > 1 {
			name += " (" + c.ID + ")"
		}
		settings = append(settings, Setting{Name: name, Value: strings.TrimSpace(c.Version)})
	}
	return sortedSettings(settings), incomplete(survey.Err())
}

// installedComponents drops the versions that are only stored on the BMC. From the ids and
// names of the others it takes what differs between machines of one model.
func installedComponents(listed []redfish.Software) []redfish.Software {
	var installed []redfish.Software
	for _, c := range listed {
		if match := dellID.FindStringSubmatch(c.ID); match != nil {
			stage := match[1]
			number := match[2]
			device := match[3]
			if stage == "Previous" || stage == "Available" {
				continue
			}
			c.ID = cmp.Or(device, number)
		}
		c.Name = macSuffix.ReplaceAllString(strings.TrimSpace(c.Name), "")
		if c.Name == "" || c.Name == "Software Inventory" {
			c.Name = c.ID
		}
		installed = append(installed, c)
	}
	return installed
}
