package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

// AdapterPort is the JSON of one port of a node.
type AdapterPort struct {
	Node      string           `json:"node"`
	Device    string           `json:"device,omitempty"`
	Port      int              `json:"port,omitempty"`
	State     fabric.LinkState `json:"state,omitempty"`
	Physical  string           `json:"physical,omitempty"`
	Rate      float64          `json:"rateGbps,omitempty"`
	LinkLayer string           `json:"linkLayer,omitempty"`
	LID       int              `json:"lid,omitempty"`
	GUID      string           `json:"guid,omitempty"`
	Error     string           `json:"error,omitempty"`
}

// AdapterPorts is the result of hca link.
func AdapterPorts(results fanout.Results[[]fabric.Adapter]) render.Result {
	var ports fanout.Results[[]AdapterPort]
	for _, r := range results {
		var rows []AdapterPort
		for _, a := range r.Value {
			for _, p := range a.Ports {
				rows = append(rows, AdapterPort{
					Node:      r.Node,
					Device:    a.Device,
					Port:      p.Number,
					State:     p.State,
					Physical:  p.Physical,
					Rate:      p.Rate,
					LinkLayer: p.LinkLayer,
					LID:       p.LID,
					GUID:      unlessZero(p.GUID),
					Error:     "",
				})
			}
		}
		ports = append(ports, fanout.Result[[]AdapterPort]{Node: r.Node, Value: rows, Err: r.Err})
	}
	return perPart(ports, ErrorText, func(node string, p AdapterPort, problem string) (AdapterPort, []string) {
		p.Node = node
		p.Error = problem
		return p, []string{p.Device, unlessZero(p.Port), string(p.State), p.Physical, unlessZero(p.Rate), p.LinkLayer, unlessZero(p.LID), p.GUID}
	}, "NODE", "DEVICE", "PORT", "STATE", "PHYSICAL", "GB/S", "LAYER", "+LID", "+GUID", "ERROR?")
}

// Adapter is the JSON of one adapter's firmware.
type Adapter struct {
	Node     string `json:"node"`
	Device   string `json:"device,omitempty"`
	Model    string `json:"model,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	Error    string `json:"error,omitempty"`
}

// AdapterFirmware is the result of hca firmware.
func AdapterFirmware(results fanout.Results[[]fabric.Adapter]) render.Result {
	return perPart(results, ErrorText, func(node string, a fabric.Adapter, problem string) (Adapter, []string) {
		return Adapter{
			Node:     node,
			Device:   a.Device,
			Model:    a.Model,
			Firmware: a.Firmware,
			Error:    problem,
		}, []string{a.Device, a.Model, a.Firmware}
	}, "NODE", "DEVICE", "MODEL", "FIRMWARE", "ERROR?")
}

// Cable is the JSON of one cable.
type Cable struct {
	Node           string `json:"node"`
	Device         string `json:"device,omitempty"`
	State          string `json:"state,omitempty"`
	Speed          string `json:"speed,omitempty"`
	Type           string `json:"type,omitempty"`
	Length         string `json:"length,omitempty"`
	Vendor         string `json:"vendor,omitempty"`
	Part           string `json:"part,omitempty"`
	Serial         string `json:"serial,omitempty"`
	Temperature    string `json:"temperature,omitempty"`
	Recommendation string `json:"recommendation,omitempty"`
	Error          string `json:"error,omitempty"`
}

// Cables is the result of hca cable.
func Cables(results fanout.Results[[]fabric.Cable]) render.Result {
	return perPart(results, ErrorText, func(node string, c fabric.Cable, problem string) (Cable, []string) {
		return Cable{
				Node:           node,
				Device:         c.Device,
				State:          c.State,
				Speed:          c.Speed,
				Type:           c.Type,
				Length:         c.Length,
				Vendor:         c.Vendor,
				Part:           c.Part,
				Serial:         c.Serial,
				Temperature:    c.Temperature,
				Recommendation: c.Recommendation,
				Error:          problem,
			},
			[]string{c.Device, c.State, c.Speed, c.Vendor, c.Part, c.Serial, c.Length, c.Type, c.Temperature, c.Recommendation}
	}, "NODE", "DEVICE", "STATE", "SPEED", "VENDOR", "PART", "SERIAL", "METRES", "+TYPE", "+TEMPERATURE?", "+RECOMMENDATION?", "ERROR?")
}

// AdapterSetting is the JSON of one firmware setting.
type AdapterSetting struct {
	Node   string `json:"node"`
	Device string `json:"device,omitempty"`
	Name   string `json:"name,omitempty"`
	Value  string `json:"value,omitempty"`
	Error  string `json:"error,omitempty"`
}

// AdapterSettings is the result of hca config get.
func AdapterSettings(results fanout.Results[[]fabric.Setting]) render.Result {
	return adapterSettings(results, ErrorText)
}

// AdapterSettingsChanged is the result of hca config set.
func AdapterSettingsChanged(results fanout.Results[[]fabric.Setting]) render.Result {
	result := adapterSettings(results, ChangeErrorText)
	result.Changed = results.Nodes(func(r fanout.Result[[]fabric.Setting]) bool { return r.Err == nil })
	return result
}

func adapterSettings(results fanout.Results[[]fabric.Setting], errorText func(error) string) render.Result {
	return perPart(results, errorText, func(node string, s fabric.Setting, problem string) (AdapterSetting, []string) {
		return AdapterSetting{
			Node:   node,
			Device: s.Device,
			Name:   s.Name,
			Value:  s.Value,
			Error:  problem,
		}, []string{s.Device, s.Name, s.Value}
	}, "NODE", "DEVICE", "NAME", "NEXT BOOT", "ERROR?")
}
