package check

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// builtInSources returns the sources of the built-in facts. Their names are stored in
// files that people compare against, so none may change. Lists is nil unless single
// packages are wanted.
func builtInSources(lists *packageLists) []factSource {
	source := func(name, script string, read func(Output, *Facts), names ...string) factSource {
		return factSource{probe: probe{name: name, script: script, inline: true}, read: read, names: names}
	}
	readPackages := func(o Output, facts *Facts) { readPackages(o, facts, lists) }
	return []factSource{
		source("facts of the system", systemScript, readSystem,
			"bios", "cpu.count", "cpu.microcode", "cpu.model", "kernel", "kernel.cmdline", "memory", "os"),
		// Under the name of the check, neither starts an nvidia-smi while the other's is stuck.
		source(gpuCheck().probe().name, gpuScript, readGPUFacts, gpuFacts...),
		source("facts of the adapters", fabricScript, readAdapters, "hca.firmware", "hca.rate"),
		source("fact slurmd", slurmdScript, readSlurmd, "slurmd"),
		source("fact packages", packagesScript, readPackages, packagesFact),
	}
}

const systemScript = `
echo "kernel: $(uname -r)"
_show /proc/cmdline /proc/meminfo /sys/class/dmi/id/bios_version
grep -h '^PRETTY_NAME=' /etc/os-release /usr/lib/os-release 2>/dev/null
echo "threads: $(grep -c '^processor' /proc/cpuinfo)"
grep -E '^(model name|cpu|microcode)[[:space:]]*:' /proc/cpuinfo | sort -u
# Only lscpu can name an Arm processor.
grep -q -E '^(model name|cpu)[[:space:]]*:' /proc/cpuinfo || lscpu 2>/dev/null | grep '^Model name:'`

// ownParameters match the kernel's parameters whose values are a node's own, or a secret.
var ownParameters = lazy.Regexp(`(?i)((?:^| )(?:ip|BOOTIF|ifname|wwid|hostname|systemd\.(?:hostname|machine_id)|` +
	`[^ =]*(?:password|passwd|secret|token|uuid))=|UUID=|/by-uuid/)[^ ]+`)

func readSystem(o Output, facts *Facts) {
	byKey := map[string][]string{}
	for _, line := range o.Lines {
		key, value, _ := strings.Cut(line, ":")
		key = strings.ToLower(strings.TrimSpace(key))
		byKey[key] = append(byKey[key], strings.Join(strings.Fields(value), " "))
	}
	facts.set("kernel", o.value("kernel:"))
	facts.set("kernel.cmdline", ownParameters().ReplaceAllString(o.value("/proc/cmdline:"), "$1*"))
	facts.set("os", strings.Trim(o.value("PRETTY_NAME="), `"'`))
	facts.set("bios", o.value("/sys/class/dmi/id/bios_version:"))
	facts.set("cpu.model", cmp.Or(distinct(byKey["model name"]), distinct(byKey["cpu"])))
	facts.set("cpu.microcode", distinct(byKey["microcode"]))
	if threads, _ := leadingNumber(o.value("threads:")); threads > 0 {
		facts.set("cpu.count", strconv.FormatInt(threads, 10))
	}
	if kib, ok := leadingNumber(o.value("/proc/meminfo:MemTotal:")); ok {
		facts.set("memory", wholeGiB(kib))
	}
	for _, name := range []string{"kernel", "cpu.count", "memory"} {
		if facts.Values[name] == "" {
			facts.setUnknown("the node did not print it", name)
		}
	}
}

// distinct joins the values that are not empty, each once and in order.
func distinct(values []string) string {
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	return strings.Join(values, ", ")
}

var gpuFacts = []string{"gpu.count", "gpu.driver", "gpu.model", "gpu.vbios"}

func readGPUFacts(o Output, facts *Facts) {
	n := readGPUNode(o)
	var drivers, vbioses []string
	switch {
	case n.hasIdleDriver() || n.run == nil && len(n.bus.nvidia) == 0:
	case n.run == nil:
		facts.setUnknown("nvidia-smi is not installed", gpuFacts...)
		return
	case !n.run.complete && len(n.run.messages) == 0 && n.run.exit == 0:
		facts.setUnknown(unreadableSMI, gpuFacts...)
		return
	case !n.run.complete:
		facts.setUnknown(n.run.complaint(), gpuFacts...)
		return
	default:
		drivers = append(drivers, n.run.driver)
		for _, g := range n.run.gpus {
			if vbios := g.find("/", "/vbios_version"); isStated(vbios) && !strings.HasPrefix(vbios, "GPU ") {
				vbioses = append(vbioses, vbios)
			}
		}
	}
	for _, d := range n.bus.amd {
		drivers = append(drivers, o.value("/sys/module/amdgpu/version:"))
		vbioses = append(vbioses, o.value(amdFile(d, "vbios_version")))
	}

	counts := n.countsByModel()
	total := 0
	for _, count := range counts {
		total += count
	}
	if total > 0 {
		facts.set("gpu.count", strconv.Itoa(total))
	}
	facts.set("gpu.model", distinct(slices.Collect(maps.Keys(counts))))
	facts.set("gpu.driver", distinct(drivers))
	facts.set("gpu.vbios", distinct(vbioses))
}

func readAdapters(o Output, facts *Facts) {
	var versions []string
	for _, version := range o.files("/sys/class/infiniband/*/fw_ver") {
		versions = append(versions, version)
	}
	facts.set("hca.firmware", distinct(versions))
	facts.set("hca.rate", activeRates(readPorts(o)))
}

const slurmdScript = `! _has slurmd || slurmd -V`

func readSlurmd(o Output, facts *Facts) {
	if o.Exit != 0 {
		facts.setUnknown(cmp.Or(o.LastLine(), "slurmd -V failed"), "slurmd")
		return
	}
	// Debian's reads "slurm-wlm 22.05.8".
	_, version, _ := strings.Cut(o.LastLine(), " ")
	facts.set("slurmd", version)
}

const packagesFact = "packages"

// packagesScript prefers dpkg, since a Debian node may have an rpm with no packages.
const packagesScript = `
if _has dpkg-query && [ -s /var/lib/dpkg/status ]; then
	dpkg-query -W -f 'deb ${db:Status-Abbrev} ${binary:Package} ${Version}\n' || return
elif _has rpm; then
	rpm -qa || return
elif _has apk; then
	apk info -v 2>/dev/null || return
fi`

// nameAndVersion matches a line of rpm or apk, whose last two parts are the version.
var nameAndVersion = lazy.Regexp(`^(\S+)-([^-\s]+-[^-\s]+)$`)

func readPackages(o Output, facts *Facts, lists *packageLists) {
	if o.Exit != 0 {
		facts.setUnknown(cmp.Or(o.LastLine(), "the package manager failed"), packagesFact)
		return
	}
	installed := map[string][]string{} // several kernels may be
	for _, line := range o.Lines {
		words := strings.Fields(line)
		match := nameAndVersion().FindStringSubmatch(line)
		switch {
		case len(words) == 4 && words[0] == "deb":
			// The status "rc" is that of a package of which only the configuration is left.
			if !strings.ContainsAny(words[1][1:], "nc") {
				installed[words[2]] = append(installed[words[2]], words[3])
			}
		case match != nil && match[1] != "gpg-pubkey":
			installed[match[1]] = append(installed[match[1]], match[2])
		}
	}
	if len(installed) == 0 {
		if len(o.Lines) > 0 {
			facts.setUnknown(o.LastLine(), packagesFact)
		}
		return
	}

	versions := make(map[string]string, len(installed))
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		version := printable(distinct(installed[name]), maxValue)
		versions[printable(name, maxEvidence)] = version
		fmt.Fprintln(hash, name, version)
	}
	digest := fmt.Sprintf("%.6x (%s)", hash.Sum(nil), counted(len(versions), "package"))
	facts.set(packagesFact, digest)
	if lists != nil {
		facts.packages = lists.share(digest, versions)
	}
}
