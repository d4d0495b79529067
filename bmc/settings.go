package bmc

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// Info is what Redfish says about a node's system. What it leaves out is empty.
type Info struct {
	Path                              string
	Power                             PowerState
	Health                            Severity // with that of its parts
	Manufacturer, Model, Serial, BIOS string
	ResetTypes                        []string
	BootSources                       []BootSource
}

// Info reads the system of each node, over Redfish.
func (c *Client) Info(ctx context.Context, nodes nodeset.Set) fanout.Results[Info] {
	return readAll(ctx, c.fleet(nodes, Redfish), "system", overRedfish((*redfishDriver).info))
}

func (d *redfishDriver) info(ctx context.Context) (Info, error) {
	s, err := d.system(ctx)
	if err != nil {
		return Info{}, err
	}
	info := Info{
		Path: s.Path, Power: PowerState(s.PowerState), Health: max(severityOf(s.Status.Health), severityOf(s.Status.HealthRollup)),
		Manufacturer: strings.TrimSpace(s.Manufacturer), Model: strings.TrimSpace(s.Model), Serial: strings.TrimSpace(s.SerialNumber), BIOS: s.BiosVersion,
	}
	for _, target := range s.Boot.AllowedTargets {
		info.BootSources = append(info.BootSources, BootSource(target))
	}
	info.ResetTypes, err = d.resetTypes(ctx, s)
	return info, err
}

// A Setting is a component with its firmware version, or a BIOS attribute with its value.
type Setting struct{ Name, Value string }

func sortedSettings(settings []Setting) []Setting {
	slices.SortFunc(settings, func(a, b Setting) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value)) })
	return slices.Compact(settings)
}

// Firmware reads the installed firmware versions of each node, over Redfish.
// Components have names that are the same on machines of one model.
func (c *Client) Firmware(ctx context.Context, nodes nodeset.Set) fanout.Results[[]Setting] {
	return readAll(ctx, c.fleet(nodes, Redfish), "firmware", overRedfish((*redfishDriver).firmware))
}

var (
	// Dell's ids are STAGE-NUMBER-VERSION__DEVICE, and its names may end in a MAC address.
	stagedID  = regexp.MustCompile(`^(Installed|Current|Previous|Available)-(\d+)-.*?(?:__(.+))?$`)
	macSuffix = regexp.MustCompile(`[ -]+(?:[[:xdigit:]]{2}:){5,}[[:xdigit:]]{2}$`)
)

func (d *redfishDriver) firmware(ctx context.Context) ([]Setting, error) {
	type component struct{ ID, Name, Version string }
	listed, err := redfish.Members[component](ctx, d.conn, redfish.Root+"/UpdateService/FirmwareInventory")
	if redfish.Absent(err) {
		return nil, unsupported("this BMC has no firmware inventory")
	} else if err != nil {
		return nil, err
	}
	var installed []component
	ids := map[string][]string{} // by name
	for _, c := range listed {
		if match := stagedID.FindStringSubmatch(c.ID); match != nil {
			if c.ID = cmp.Or(match[3], match[2]); match[1] == "Previous" || match[1] == "Available" {
				continue
			}
		}
		if c.Name = macSuffix.ReplaceAllString(strings.TrimSpace(c.Name), ""); c.Name == "" || c.Name == "Software Inventory" {
			c.Name = c.ID
		}
		if installed = append(installed, c); !slices.Contains(ids[c.Name], c.ID) {
			ids[c.Name] = append(ids[c.Name], c.ID)
		}
	}
	var settings []Setting
	for _, c := range installed {
		if len(ids[c.Name]) > 1 {
			c.Name += " (" + c.ID + ")"
		}
		settings = append(settings, Setting{c.Name, strings.TrimSpace(c.Version)})
	}
	return sortedSettings(settings), nil
}

// BIOS reads the BIOS attributes of each node, over Redfish. The values of
// passwords, hashes and the like read "[hidden]".
func (c *Client) BIOS(ctx context.Context, nodes nodeset.Set) fanout.Results[[]Setting] {
	return readAll(ctx, c.fleet(nodes, Redfish), "BIOS settings", overRedfish((*redfishDriver).bios))
}

func (d *redfishDriver) bios(ctx context.Context) ([]Setting, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	var bios struct{ Attributes map[string]json.RawMessage }
	if s.Bios.Path != "" {
		err = d.conn.Read(ctx, s.Bios.Path, &bios)
	}
	if err != nil && !redfish.Absent(err) {
		return nil, err
	}
	if len(bios.Attributes) == 0 {
		return nil, unsupported("this BMC offers no BIOS settings")
	}
	var settings []Setting
	for name, raw := range bios.Attributes {
		var described struct {
			Current json.RawMessage `json:"current_value"` // HPE Cray EX
		}
		if json.Unmarshal(raw, &described) == nil && described.Current != nil {
			raw = described.Current
		}
		var value string
		if isSecret(name) {
			value = hidden
		} else if json.Unmarshal(raw, &value) != nil {
			value = strings.Join(strings.Fields(string(raw)), " ")
		}
		settings = append(settings, Setting{name, value})
	}
	return sortedSettings(settings), nil
}

// A Comparison is one setting across nodes.
type Comparison struct {
	Name   string
	Values []Variant   // the most common first
	Absent nodeset.Set // the nodes that answered, and do not have it
}

// A Variant is a value and the nodes that have it.
type Variant struct {
	Value string
	Nodes nodeset.Set
}

// Differs reports whether the nodes disagree.
func (c Comparison) Differs() bool { return len(c.Values) > 1 || !c.Absent.IsEmpty() }

// Compare groups nodes by equal value, for each name in order. It leaves failed
// nodes out.
func Compare(results fanout.Results[[]Setting]) []Comparison {
	var names []string
	byName := map[string]fanout.Results[string]{}
	for _, r := range results {
		for _, s := range r.Value {
			if r.Err != nil {
				break
			}
			if byName[s.Name] == nil {
				names = append(names, s.Name)
			}
			byName[s.Name] = append(byName[s.Name], fanout.Result[string]{Node: r.Node, Value: s.Value})
		}
	}
	slices.Sort(names)
	answered := results.Nodes(func(r fanout.Result[[]Setting]) bool { return r.Err == nil })
	comparisons := make([]Comparison, len(names))
	for i, name := range names {
		c := Comparison{Name: name, Absent: answered}
		for _, g := range fanout.GroupBy(byName[name], func(r fanout.Result[string]) string { return r.Value }) {
			c.Values, c.Absent = append(c.Values, Variant{g.First.Value, g.Nodes}), c.Absent.Difference(g.Nodes)
		}
		comparisons[i] = c
	}
	return comparisons
}

// Outliers returns the nodes outside the largest group, which may be those that lack
// the setting.
func (c Comparison) Outliers() nodeset.Set {
	all, most := c.Absent, c.Absent
	for _, v := range slices.Backward(c.Values) {
		if all = all.Union(v.Nodes); v.Nodes.Len() >= most.Len() {
			most = v.Nodes
		}
	}
	return all.Difference(most)
}
