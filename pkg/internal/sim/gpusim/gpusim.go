// Package gpusim simulates a host's NVIDIA GPUs: their entries in sysfs, and nvidia-smi.
package gpusim

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

const (
	model  = "NVIDIA H100 PCIe"
	driver = "580.105.08"
	vbios  = "96.00.74.00.01"
)

// buses are the GPUs' places on the PCI bus.
var buses = []string{"17", "65", "ca", "e3"}

// A Board is the GPUs of one host. It is safe for concurrent use.
type Board struct {
	host *sim.Host
	loss atomic.Pointer[loss]
}

// A loss is a GPU that has fallen off the bus. It lasts until the next boot.
type loss struct {
	bus    string
	booted time.Time
}

// Install gives a host four GPUs, before the site serves.
func Install(host *sim.Host) *Board {
	b := &Board{host: host}
	host.GRES = fmt.Sprintf("gpu:h100:%d", len(buses))
	host.Install("nvidia-smi", b.nvidiaSMI)
	for _, bus := range buses {
		dir := "/sys/bus/pci/devices/0000:" + bus + ":00.0/"
		host.Plant(dir+"class", vfs.Text(0o444, "0x030200\n"))
		host.Plant(dir+"vendor", vfs.Text(0o444, "0x10de\n"))
		host.Plant(dir+"device", vfs.Text(0o444, "0x2331\n"))
		host.Plant(dir+"driver", vfs.Seed{Mode: fs.ModeSymlink | fs.ModePerm, Target: "../../drivers/nvidia"})
	}
	return b
}

// Lose has the GPU with that index fall off the bus, at a time since the boot.
func (b *Board) Lose(index int, at time.Time) {
	bus := buses[index]
	_, booted := b.host.BootState()
	b.loss.Store(&loss{bus: bus, booted: booted})
	b.host.Log(at, "kernel", "NVRM: Xid (PCI:0000:"+bus+":00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.")
	b.host.Log(at, "kernel", "NVRM: GPU 0000:"+bus+":00.0: GPU has fallen off the bus.")
}

// working returns the buses of the GPUs that the driver has.
func (b *Board) working() []string {
	lost := b.loss.Load()
	_, booted := b.host.BootState()
	return slices.DeleteFunc(slices.Clone(buses), func(bus string) bool {
		return lost != nil && lost.bus == bus && lost.booted.Equal(booted)
	})
}

func (b *Board) nvidiaSMI(p *shell.Process) int {
	working := b.working()
	switch strings.Join(p.Args[1:], " ") {
	case "-q -x":
		p.Printf(logStart, driver, len(working))
		for _, bus := range working {
			p.Printf(logOfGPU, strings.ToUpper(bus), model, vbios)
		}
		return p.Printf("</nvidia_smi_log>\n")
	case "", "-L", "nvlink -s": // these cards have no NVLink bridges
		for i, bus := range working {
			p.Printf("GPU %d: %s (UUID: GPU-00000000-0000-0000-0000-0000000000%s)\n", i, model, bus)
		}
		return 0
	}
	return p.Failf("only -L, -q -x and nvlink -s are simulated")
}

const logStart = `<?xml version="1.0" ?>
<nvidia_smi_log>
	<driver_version>%s</driver_version>
	<attached_gpus>%d</attached_gpus>
`

const logOfGPU = `	<gpu id="00000000:%s:00.0">
		<product_name>%s</product_name>
		<vbios_version>%s</vbios_version>
		<gpu_recovery_action>None</gpu_recovery_action>
		<clocks_event_reasons>
			<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
		</clocks_event_reasons>
		<ecc_mode>
			<current_ecc>Enabled</current_ecc>
		</ecc_mode>
		<ecc_errors>
			<volatile>
				<dram_correctable>0</dram_correctable>
				<dram_uncorrectable>0</dram_uncorrectable>
			</volatile>
		</ecc_errors>
		<remapped_rows>
			<remapped_row_pending>No</remapped_row_pending>
			<remapped_row_failure>No</remapped_row_failure>
		</remapped_rows>
	</gpu>
`
