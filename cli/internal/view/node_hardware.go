package view

import (
	"fmt"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/check"
)

// Hardware is the JSON of what a node says of itself.
type Hardware struct {
	Node        string `json:"node"`
	Vendor      string `json:"vendor,omitempty"`
	Model       string `json:"model,omitempty"`
	Serial      string `json:"serial,omitempty"`
	BIOS        string `json:"bios,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Sockets     int    `json:"sockets,omitempty"`
	CPUs        int    `json:"cpus,omitempty"`
	MemoryBytes int64  `json:"memoryBytes,omitempty"`
	Error       string `json:"error,omitempty"`
}

func newHardware(r fanout.Result[check.Hardware]) Hardware {
	h := r.Value
	return Hardware{
		Node:        r.Node,
		Vendor:      h.Vendor,
		Model:       h.Model,
		Serial:      h.Serial,
		BIOS:        h.BIOS,
		CPU:         h.CPU,
		Sockets:     h.Sockets,
		CPUs:        h.CPUs,
		MemoryBytes: h.MemoryBytes,
		Error:       ErrorText(r.Err),
	}
}

func (h Hardware) cells(row *render.Row) {
	memory := ""
	if h.MemoryBytes != 0 {
		memory = fmt.Sprintf("%.1f GiB", float64(h.MemoryBytes)/(1<<30))
	}
	row.Cell("NODE", h.Node)
	row.Cell("VENDOR", h.Vendor)
	row.Cell("MODEL", h.Model)
	row.Cell("SERIAL", h.Serial)
	row.Cell("BIOS", h.BIOS)
	row.Cell("MEMORY", memory)
	row.Cell("+SOCKETS", unlessZero(h.Sockets))
	row.Cell("CPUS", unlessZero(h.CPUs))
	row.Cell("CPU", h.CPU)
	row.Cell("ERROR?", h.Error)
}

// NodeHardware is the result of node hardware.
func NodeHardware(results fanout.Results[check.Hardware]) render.Result {
	return perNode(results, newHardware)
}
