package view

import (
	"fmt"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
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

// NodeHardware is the result of node hardware.
func NodeHardware(results fanout.Results[cluster.Hardware]) render.Result {
	ifKnown := func(n float64, format string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf(format, n)
	}
	return PerNode(results, func(r fanout.Result[cluster.Hardware]) (Hardware, []string) {
		h := r.Value
		row := Hardware{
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
		return row, []string{
			r.Node, h.Vendor, h.Model, h.Serial, h.BIOS, ifKnown(float64(h.MemoryBytes)/(1<<30), "%.1f GiB"),
			ifKnown(float64(h.Sockets), "%.0f"), ifKnown(float64(h.CPUs), "%.0f"), h.CPU, row.Error,
		}
	}, "NODE", "VENDOR", "MODEL", "SERIAL", "BIOS", "MEMORY", "+SOCKETS", "CPUS", "CPU", "ERROR?")
}
