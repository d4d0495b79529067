package check

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// fabricScript reads the adapters' ports from sysfs, which needs no tool and no root.
const fabricScript = `
found=
for adapter in /sys/class/infiniband/*; do
	[ -d "$adapter" ] || continue
	found=yes
	[ ! -e "$adapter/device/physfn" ] || continue
	_show "$adapter/board_id" "$adapter/fw_ver"
	for port in "$adapter"/ports/*; do
		_show "$port/state" "$port/phys_state" "$port/link_layer" "$port/rate"
		read -r state 2>/dev/null <"$port/state"
		[ "$state" = "4: ACTIVE" ] || _show "$port/counters/port_rcv_packets"
	done
done
[ -z "$found" ] || return 0
for file in $(grep -l '^0x0207' /sys/bus/pci/devices/*/class 2>/dev/null); do
	[ -L "${file%/class}/driver" ] || echo "driverless: ${file%/class}"
done`

func fabricCheck() Check {
	return Check{
		Name:        "fabric",
		Description: "each InfiniBand port in use is active, at its full width and speed",
		Script:      fabricScript,
		Judge:       judgeFabric,
		Remedy:      Reboot,
		builtIn:     true,
	}
}

// An hcaPort is a port of an RDMA adapter.
type hcaPort struct {
	name  string // such as mlx5_0:1
	board string
	// isInfiniBand is false for a port in Ethernet mode.
	isInfiniBand bool
	state        string // such as ACTIVE
	physical     string // such as LinkUp
	rate         string // such as 200 Gb/sec (4X HDR)
	// hasCarried says that a port which is not active has received packets since boot.
	hasCarried bool
}

func readPorts(o Output) []hcaPort {
	word := func(text string) string { return strings.TrimLeft(text, "0123456789: ") }
	var ports []hcaPort
	for file, state := range o.files("/sys/class/infiniband/*/ports/*/state") {
		dir := path.Dir(file)
		adapter := path.Dir(path.Dir(dir))
		packets, _ := leadingNumber(o.value(dir + "/counters/port_rcv_packets:"))
		layer := o.value(dir + "/link_layer:")
		ports = append(ports, hcaPort{
			name:         path.Base(adapter) + ":" + path.Base(dir),
			board:        o.value(adapter + "/board_id:"),
			isInfiniBand: layer == "InfiniBand" || layer == "",
			state:        word(state),
			physical:     word(o.value(dir + "/phys_state:")),
			rate:         o.value(dir + "/rate:"),
			hasCarried:   packets > 0,
		})
	}
	return ports
}

func (p hcaPort) isActive() bool { return strings.HasPrefix(p.state, "ACTIVE") }

func (p hcaPort) gigabits() float64 {
	number, _, _ := strings.Cut(p.rate, " ")
	gigabits, _ := strconv.ParseFloat(number, 64) // zero if it cannot be read
	return gigabits
}

// fallbackRate matches the rates to which a link falls with a bad cable, and which no fabric is built
// for. From HDR on, two lanes are a split cable.
var fallbackRate = lazy.Regexp(`\((1X( ([SDQFEHN]DR|FDR10))?|2X ([SDQFE]DR|FDR10)|[0-9]+X( SDR)?)\)`)

func judgeFabric(o Output) []Finding {
	var findings []Finding
	for device := range o.after("driverless:") {
		findings = append(findings, failure(Reboot, "the InfiniBand adapter %s has no driver", path.Base(device)))
	}
	ports := readPorts(o)
	hasActivePort := slices.ContainsFunc(ports, hcaPort.isActive)
	ports = slices.DeleteFunc(ports, func(p hcaPort) bool { return !p.isInfiniBand })
	fastest := map[string]float64{} // by board
	for _, p := range ports {
		if p.isActive() {
			fastest[p.board] = max(fastest[p.board], p.gigabits())
		}
	}

	for _, p := range ports {
		switch {
		case p.state == "INIT" || p.state == "ARMED":
			findings = append(findings, failure(Inspect, "%s is %s: its link is up, and no subnet manager has set it up", p.name, p.state))
		case !p.isActive() && (p.hasCarried || !hasActivePort):
			findings = append(findings, failure(Inspect, "%s is %s (%s)", p.name, p.state, p.physical))
		case !p.isActive(): // it has had no link since boot, like a second port without a cable
		case p.gigabits() == 0:
			findings = append(findings, unknown("the rate of %s cannot be read", p.name))
		case fallbackRate().MatchString(p.rate):
			findings = append(findings, failure(Inspect, "%s runs at only %s", p.name, p.rate))
		case p.gigabits() < fastest[p.board]:
			findings = append(findings, warning(Inspect, "%s runs at %s, and a like port at %g", p.name, p.rate, fastest[p.board]))
		}
	}
	if rates := activeRates(ports); rates != "" {
		findings = append(findings, passed("%s", rates))
	}
	return findings
}

// activeRates returns a text such as "2 x 200 Gb/sec (4X HDR)".
func activeRates(ports []hcaPort) string {
	counts := map[string]int{}
	for _, p := range ports {
		if p.isActive() {
			counts[p.rate]++
		}
	}
	return tally(counts)
}
