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

// adapterPortsOf returns a row for each port of a node. A node without ports gets one
// row all the same, so that its error shows.
func adapterPortsOf(r fanout.Result[[]fabric.Adapter]) []AdapterPort {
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
				Error:     ErrorText(r.Err),
			})
		}
	}
	if rows == nil {
		return []AdapterPort{{Node: r.Node, Error: ErrorText(r.Err)}}
	}
	return rows
}

func (p AdapterPort) cells(row *render.Row) {
	row.Cell("NODE", p.Node)
	row.Cell("DEVICE", p.Device)
	row.Cell("PORT", unlessZero(p.Port))
	row.Cell("STATE", string(p.State))
	row.Cell("PHYSICAL", p.Physical)
	row.Cell("GB/S", unlessZero(p.Rate))
	row.Cell("LAYER", p.LinkLayer)
	row.Cell("+LID", unlessZero(p.LID))
	row.Cell("+GUID", p.GUID)
	row.Cell("ERROR?", p.Error)
}

// AdapterPorts is the result of hca link.
func AdapterPorts(results fanout.Results[[]fabric.Adapter]) render.Result {
	if len(results) == 0 {
		return render.Result{}
	}
	var rows []AdapterPort
	for _, r := range results {
		rows = append(rows, adapterPortsOf(r)...)
	}
	return withOutcomes(list(rows), results)
}

// Adapter is the JSON of one adapter's firmware.
type Adapter struct {
	Node     string `json:"node"`
	Device   string `json:"device,omitempty"`
	Model    string `json:"model,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	Error    string `json:"error,omitempty"`
}

func (a Adapter) cells(row *render.Row) {
	row.Cell("NODE", a.Node)
	row.Cell("DEVICE", a.Device)
	row.Cell("MODEL", a.Model)
	row.Cell("FIRMWARE", a.Firmware)
	row.Cell("ERROR?", a.Error)
}

// AdapterFirmware is the result of hca firmware.
func AdapterFirmware(results fanout.Results[[]fabric.Adapter]) render.Result {
	return perPart(results, func(node string, a fabric.Adapter, err error) Adapter {
		return Adapter{Node: node, Device: a.Device, Model: a.Model, Firmware: a.Firmware, Error: ErrorText(err)}
	})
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

func newCable(node string, c fabric.Cable, err error) Cable {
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
		Error:          ErrorText(err),
	}
}

func (c Cable) cells(row *render.Row) {
	row.Cell("NODE", c.Node)
	row.Cell("DEVICE", c.Device)
	row.Cell("STATE", c.State)
	row.Cell("SPEED", c.Speed)
	row.Cell("VENDOR", c.Vendor)
	row.Cell("PART", c.Part)
	row.Cell("SERIAL", c.Serial)
	row.Cell("METRES", c.Length)
	row.Cell("+TYPE", c.Type)
	row.Cell("+TEMPERATURE?", c.Temperature)
	row.Cell("+RECOMMENDATION?", c.Recommendation)
	row.Cell("ERROR?", c.Error)
}

// Cables is the result of hca cable.
func Cables(results fanout.Results[[]fabric.Cable]) render.Result {
	return perPart(results, newCable)
}

// AdapterSetting is the JSON of one firmware setting.
type AdapterSetting struct {
	Node     string `json:"node"`
	Device   string `json:"device,omitempty"`
	Name     string `json:"name,omitempty"`
	Value    string `json:"value,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	Error    string `json:"error,omitempty"`
}

func newAdapterSetting(node string, s fabric.Setting, err error) AdapterSetting {
	return AdapterSetting{Node: node, Device: s.Device, Name: s.Name, Value: s.Value, ReadOnly: s.ReadOnly, Error: ErrorText(err)}
}

func (s AdapterSetting) cells(row *render.Row) {
	row.Cell("NODE", s.Node)
	row.Cell("DEVICE", s.Device)
	row.Cell("NAME", s.Name)
	row.Cell("NEXT BOOT", s.Value)
	row.Cell("NOTE?", textIf(s.ReadOnly, "read-only"))
	row.Cell("ERROR?", s.Error)
}

// AdapterSettings is the result of hca config get.
func AdapterSettings(results fanout.Results[[]fabric.Setting]) render.Result {
	return perPart(results, newAdapterSetting)
}

// AdapterSettingsChanged is the result of hca config set.
func AdapterSettingsChanged(results fanout.Results[[]fabric.Setting]) render.Result {
	result := perPart(results, func(node string, s fabric.Setting, err error) AdapterSetting {
		setting := newAdapterSetting(node, s, err)
		setting.Error = ChangeErrorText(err)
		return setting
	})
	result.Changed = succeeded(results)
	return result
}
