package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// gpuScript lists the GPUs and NVSwitches on the bus, and asks their drivers.
const gpuScript = `
nvidia=0
for file in /sys/bus/pci/devices/*/class; do
	[ ! -e "$file" ] || echo "bus: yes"
	break
done
for file in $(grep -l -E '^0x(03|1200|0680)' /sys/bus/pci/devices/*/class 2>/dev/null); do
	device=${file%/class}
	# A virtual function is a part of a GPU that is listed too.
	[ ! -e "$device/physfn" ] || continue
	class=- vendor=- id=- driver=-
	{ read -r class <"$file"; read -r vendor <"$device/vendor"; read -r id <"$device/device"; } 2>/dev/null
	case $vendor in 0x10de | 0x1002) [ ! -L "$device/driver" ] || driver=$(readlink "$device/driver") ;; esac
	echo "device: ${device##*/} $vendor $class ${id:--} ${driver##*/}"
	case $vendor$class in
	0x10de0x03*) nvidia=$((nvidia + 1)) ;;
	0x1002*)
		grep -H '' "$device"/ras/*_err_count "$device/ras/gpu_vram_bad_pages" 2>/dev/null
		_show "$device/product_name" "$device/vbios_version" "$device/current_compute_partition" /sys/module/amdgpu/version
	esac
done
_has nvidia-smi || return 0

# A login that Slurm has put into a job, like a container, sees only some of the GPUs.
if grep -q -E '/job_[0-9]+' /proc/self/cgroup 2>/dev/null; then
	echo "confined: this login is confined to a job"
elif [ -e /dev/nvidiactl ] && { [ -e /.dockerenv ] || [ -e /run/.containerenv ]; }; then
	echo "confined: this is a container"
fi
echo "nvidia-smi:"
# The lists of clocks are nine tenths of the log. A process's name could be any text.
{ nvidia-smi -q -x; printf '\nnvidia-smi exit: %s\n' $?; } 2>&1 |
	grep -a -v -E '^[[:space:]]*</?(supported_(graphics|mem)_clock|value|process_name)>'`

// nvlinkScript follows gpuScript, since the log says nothing of single links.
const nvlinkScript = `
[ $nvidia -lt 2 ] || nvidia-smi nvlink -s 2>&1 | while read -r line || [ -n "$line" ]; do printf 'nvlink: %s\n' "$line"; done`

func gpuCheck() Check {
	return Check{
		Name:        "gpu",
		Description: "the bus, the driver and Slurm's GRES agree on the GPUs, and none has a fault in memory, clocks or NVLink",
		Script:      gpuScript + nvlinkScript,
		Judge:       judgeGPUs,
		// A process that is stuck in the driver tends to hold up a reboot too.
		Remedy:    PowerCycle,
		builtIn:   true,
		usesSlurm: true,
	}
}

// The PCI vendors of the GPUs that can be checked, and that of those which are often built in.
const (
	vendorNVIDIA = "0x10de"
	vendorAMD    = "0x1002"
	vendorIntel  = "0x8086"
)

// A pciDevice is a display controller, an accelerator or a bridge.
type pciDevice struct {
	name   string // as in sysfs
	vendor string
	class  string
	id     string
	driver string // "-" for none
}

func (d pciDevice) address() string { return pciAddress(d.name) }
func (d pciDevice) isBridge() bool  { return strings.HasPrefix(d.class, "0x0680") }

// drivesDisplay reports whether the device may be there only for a console.
func (d pciDevice) drivesDisplay() bool { return strings.HasPrefix(d.class, "0x0300") }

// A gpuBus is what a node's PCI bus has.
type gpuBus struct {
	// isVisible is false where sysfs shows no device at all.
	isVisible bool
	nvidia    []pciDevice
	amd       []pciDevice
	// hasSwitches says that there are NVSwitches.
	hasSwitches bool
	// hasOthers says that there may be GPUs which cannot be checked.
	hasOthers bool
}

func readGPUBus(o Output) gpuBus {
	bus := gpuBus{isVisible: o.value("bus:") != ""}
	for line := range o.after("device:") {
		words := strings.Fields(line)
		if len(words) != 5 {
			continue
		}
		d := pciDevice{name: words[0], vendor: words[1], class: words[2], id: words[3], driver: words[4]}
		switch {
		case d.isBridge():
			bus.hasSwitches = bus.hasSwitches || d.vendor == vendorNVIDIA
		case d.driver == "vfio-pci" || d.driver == "pci-stub": // it belongs to a virtual machine
		case d.vendor == vendorNVIDIA:
			bus.nvidia = append(bus.nvidia, d)
		// Older BMCs have a VGA device from ATI, which amdgpu does not drive.
		case d.vendor == vendorAMD && (d.driver == "amdgpu" || !d.drivesDisplay()):
			bus.amd = append(bus.amd, d)
		case !d.drivesDisplay() || d.vendor == vendorIntel:
			bus.hasOthers = true
		}
	}
	return bus
}

// A gpuNode is all that is known of the GPUs of one node.
type gpuNode struct {
	Output
	bus gpuBus
	run *nvidiaRun // nil without nvidia-smi
	// inGRES is how many GPUs Slurm expects.
	inGRES int
}

func readGPUNode(o Output) gpuNode {
	n := gpuNode{Output: o, bus: readGPUBus(o), run: readNvidiaRun(o)}
	if o.slurm != nil {
		n.inGRES = countGPUs(o.slurm.GRES)
	}
	return n
}

// hasIdleDriver reports whether nvidia-smi may be there only because all nodes share one image.
func (n gpuNode) hasIdleDriver() bool {
	return n.run != nil && n.run.seesNoGPU() && n.bus.isVisible && len(n.bus.nvidia) == 0
}

func judgeGPUs(o Output) []Finding {
	n := readGPUNode(o)
	hasNvidia := len(n.bus.nvidia) > 0 || n.run != nil && !n.hasIdleDriver()
	if !hasNvidia && len(n.bus.amd) == 0 {
		return n.judgeAbsence()
	}
	findings := n.judgeAMD()
	if hasNvidia {
		findings = append(findings, n.judgeNvidia()...)
	}
	findings = append(findings, n.judgeGRES(hasNvidia)...)
	return append(findings, passed("%s", tally(n.countsByModel())))
}

// judgeAbsence judges a node that shows no GPU.
func (n gpuNode) judgeAbsence() []Finding {
	switch {
	case n.inGRES > 0 && n.bus.isVisible && !n.bus.hasOthers:
		return []Finding{failure(PowerCycle, "no GPU is on the bus, and Slurm's GRES has %d", n.inGRES)}
	case n.run == nil:
		return nil
	case n.slurmErr != nil:
		return []Finding{unknown("no GPU is on the bus, and Slurm's GRES is not known: %v", n.slurmErr)}
	case n.slurmAnswered && n.inGRES == 0:
		return []Finding{passed("no GPU, and Slurm expects none")}
	}
	// Without Slurm, nvidia-smi is the only sign of what the node should have.
	return []Finding{failure(Inspect, "no GPU is on the bus; %s", n.run.complaint())}
}

func (n gpuNode) judgeNvidia() []Finding {
	if n.run == nil {
		return n.judgeWithoutSMI()
	}
	confinement := n.value("confined:")
	if confinement != "" && n.run.seesNoGPU() && n.run.exit != smiNoDriver {
		return []Finding{unknown("nvidia-smi sees no GPU, and %s", confinement)}
	}
	findings := n.run.judgeRun()
	findings = append(findings, judgeEach(n.run.gpus, nvidiaGPU.judge, func(g nvidiaGPU) string { return g.address })...)
	findings = append(findings, judgeNVLinks(n.Output, n.bus.hasSwitches)...)

	missing := n.missingFromDriver()
	described := len(n.run.gpus)
	switch {
	case len(missing) == 0 && n.run.complete && described < min(n.run.count(), len(n.bus.nvidia)):
		findings = append(findings, unknown("nvidia-smi describes only %d of its %d GPUs", described, n.run.count()))
	case len(missing) == 0:
	case confinement != "":
		findings = append(findings, unknown("nvidia-smi sees only some of the GPUs, and %s", confinement))
	default:
		findings = append(findings, failure(Reboot, "%s on the bus, and %d in the driver, which lacks %s",
			counted(n.run.count()+len(missing), "GPU"), n.run.count(), strings.Join(missing, ", ")))
	}
	return findings
}

// judgeWithoutSMI judges NVIDIA's GPUs on a node that has no nvidia-smi.
func (n gpuNode) judgeWithoutSMI() []Finding {
	judge := func(d pciDevice) []Finding {
		if d.driver != "nvidia" && (n.inGRES > 0 || !d.drivesDisplay()) {
			return []Finding{failure(Inspect, "NVIDIA's driver is not loaded, and nvidia-smi is not installed")}
		}
		return []Finding{unknown("nvidia-smi is not installed")}
	}
	return judgeEach(n.bus.nvidia, judge, pciDevice.address)
}

// missingFromDriver returns the addresses of the GPUs that are on the bus and not in a complete log.
func (n gpuNode) missingFromDriver() []string {
	if !n.run.complete || n.run.count() >= len(n.bus.nvidia) {
		return nil
	}
	var missing []string
	for _, d := range n.bus.nvidia {
		isListed := slices.ContainsFunc(n.run.gpus, func(g nvidiaGPU) bool { return g.address == d.address() })
		hasTwin := slices.ContainsFunc(n.bus.nvidia, func(other pciDevice) bool { return other != d && other.id == d.id })
		isConsole := d.drivesDisplay() && d.driver != "nvidia" && !hasTwin
		if !isListed && !isConsole {
			missing = append(missing, d.address())
		}
	}
	return missing
}

// judgeGRES compares what the drivers offer with what Slurm hands out. Having more is no fault.
func (n gpuNode) judgeGRES(hasNvidia bool) []Finding {
	if n.slurmErr != nil {
		return []Finding{unknown("Slurm's GRES is not known: %v", n.slurmErr)}
	}
	offered := n.amdPartitions()
	switch {
	case !hasNvidia:
	case n.run == nil || !n.run.complete || n.value("confined:") != "":
		// The driver's count is not known, so the bus must do. MIG devices are not on it.
		if !n.bus.isVisible || migProfile().MatchString(n.gres()) {
			return nil
		}
		offered += len(n.bus.nvidia)
	default:
		offered += n.run.count()
		for _, g := range n.run.gpus {
			offered += max(g.migDevices-1, 0)
		}
	}
	if offered >= n.inGRES {
		return nil
	}
	// A GPU that has left the bus often needs its power cut to come back.
	remedy := PowerCycle
	if !n.bus.isVisible || len(n.bus.nvidia)+len(n.bus.amd) >= n.inGRES || migProfile().MatchString(n.gres()) {
		remedy = Reboot
	}
	return []Finding{failure(remedy, "%s, and Slurm's GRES has %d", counted(offered, "GPU"), n.inGRES)}
}

func (n gpuNode) gres() string {
	if n.slurm == nil {
		return ""
	}
	return n.slurm.GRES
}

var (
	gresSockets = lazy.Regexp(`\([^)]*\)`)
	migProfile  = lazy.Regexp(`[0-9]g\.[0-9]+gb`)
)

// countGPUs returns the number of GPUs in a text such as gpu:a100:2(S:0,1),gpu:t4:1,shard:16.
func countGPUs(gres string) int {
	total := 0
	for resource := range strings.SplitSeq(gresSockets().ReplaceAllString(gres, ""), ",") {
		parts := strings.Split(resource, ":")
		if parts[0] != "gpu" {
			continue
		}
		n, err := strconv.Atoi(parts[len(parts)-1])
		if err != nil {
			n = 1 // the count may be left out
		}
		total += n
	}
	return total
}

// judgeEach judges GPUs, and gives those with the same finding one that names them all.
func judgeEach[GPU any](gpus []GPU, judge func(GPU) []Finding, address func(GPU) string) []Finding {
	var findings []Finding
	addresses := map[Finding][]string{}
	for _, gpu := range gpus {
		for _, f := range judge(gpu) {
			if addresses[f] == nil {
				findings = append(findings, f)
			}
			addresses[f] = append(addresses[f], address(gpu))
		}
	}
	for i, f := range findings {
		findings[i].Evidence = nameGPUs(slices.Compact(addresses[f]), len(gpus)) + ": " + f.Evidence
	}
	return findings
}

// nameGPUs names some of a node's GPUs.
func nameGPUs(addresses []string, total int) string {
	const mostNamed = 8
	switch {
	case len(addresses) == 1:
		return "GPU " + addresses[0]
	case len(addresses) == total:
		return "all " + counted(total, "GPU")
	case len(addresses) > mostNamed:
		return counted(len(addresses), "GPU")
	}
	return "GPUs " + strings.Join(addresses, ", ")
}

// countsByModel returns how many GPUs of each model the drivers have.
func (n gpuNode) countsByModel() map[string]int {
	counts := map[string]int{}
	if n.run != nil && len(n.run.gpus) > 0 {
		model := ""
		for _, g := range n.run.gpus {
			model = cmp.Or(g.find("/", "/product_name"), "NVIDIA")
			counts[model]++
		}
		counts[model] += n.run.count() - len(n.run.gpus)
	}
	for _, d := range n.bus.amd {
		counts[cmp.Or(n.value(amdFile(d, "product_name")), "AMD "+d.id)]++
	}
	return counts
}
