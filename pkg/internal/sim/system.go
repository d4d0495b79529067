package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

func (h *Host) uname(p *shell.Process) int {
	flags, ok := p.Flags("a s n r v m o", 0, 0)
	if !ok {
		return shell.StatusUsage
	}
	parts := []struct {
		option string
		text   string
	}{
		{"s", "Linux"},
		{"n", h.Name},
		{"r", h.Kernel},
		{"v", "#1 SMP PREEMPT_DYNAMIC"},
		{"m", architecture},
		{"o", "GNU/Linux"},
	}
	var fields []string
	for _, part := range parts {
		if flags.Has("a") || flags.Has(part.option) {
			fields = append(fields, part.text)
		}
	}
	return p.Printf("%s\n", cmp.Or(strings.Join(fields, " "), "Linux"))
}

func (h *Host) hostname(p *shell.Process) int {
	flags, ok := p.Flags("s,short f,fqdn d,domain", 0, 0)
	switch {
	case !ok:
		return shell.StatusUsage
	case flags.Has("f"):
		return p.Printf("%s\n", h.FQDN())
	case flags.Has("d"):
		return p.Printf("%s\n", Domain)
	}
	return p.Printf("%s\n", h.Name)
}

func (h *Host) uptime(p *shell.Process) int {
	flags, ok := p.Flags("s,since p,pretty", 0, 0)
	booted := h.boot.Load().time.UTC()
	minutes := int(time.Since(booted).Minutes())
	days := minutes / 60 / 24
	hours := minutes / 60 % 24
	switch {
	case !ok:
		return shell.StatusUsage
	case flags.Has("s"):
		return p.Printf("%s\n", booted.Format(time.DateTime))
	case flags.Has("p"):
		return p.Printf("up %d days, %d hours, %d minutes\n", days, hours, minutes%60)
	}
	now := time.Now().UTC().Format(time.TimeOnly)
	load := strings.ReplaceAll(loadAverages, " ", ", ")
	return p.Printf(" %s up %d days, %2d:%02d,  0 users,  load average: %s\n", now, days, hours, minutes%60, load)
}

func (*Host) nproc(p *shell.Process) int {
	if _, ok := p.Flags("all", 0, 0); !ok {
		return shell.StatusUsage
	}
	return p.Printf("%d\n", processors)
}

// inUnit writes KiB in the unit that the flags of free or df ask for.
func inUnit(flags shell.Flags, kib int64) string {
	switch {
	case flags.Has("h") && kib >= 1<<20:
		return fmt.Sprintf("%.1fG", float64(kib)/(1<<20))
	case flags.Has("h"):
		return fmt.Sprintf("%dM", kib>>10)
	case flags.Has("g"):
		kib >>= 20
	case flags.Has("m"):
		kib >>= 10
	}
	return fmt.Sprint(kib)
}

func (*Host) free(p *shell.Process) int {
	flags, ok := p.Flags("h,human k m g", 0, 0)
	if !ok {
		return shell.StatusUsage
	}
	const row = "%-8s%12s%12s%12s%12s%12s%12s\n"
	free := inUnit(flags, memoryKiB-usedMemoryKiB)
	return p.Printf(row+row+"%-8s%12d%12d%12d\n", "", "total", "used", "free", "shared", "buff/cache", "available",
		"Mem:", inUnit(flags, memoryKiB), inUnit(flags, usedMemoryKiB), free, "0", "0", free, "Swap:", 0, 0, 0)
}

func (*Host) df(p *shell.Process) int {
	flags, ok := p.Flags("h,human-readable k P", 0, 1)
	if !ok {
		return shell.StatusUsage
	}
	for _, name := range flags.Operands {
		if _, err := p.Files.Stat(name); err != nil {
			return p.Fail(err)
		}
	}
	size := int64(diskKiB)
	used := systemDiskKiB + p.Files.Used()>>10
	heading := "1K-blocks"
	if flags.Has("h") {
		heading = "Size"
	}
	const row = "%-12s%10s%10s%10s%5s %s\n"
	percent := fmt.Sprint(100*used/size, "%")
	header := fmt.Sprintf(row, "Filesystem", heading, "Used", "Available", "Use%", "Mounted on")
	disk := fmt.Sprintf(row, "/dev/sda1", inUnit(flags, size), inUnit(flags, used), inUnit(flags, size-used), percent, "/")
	return p.Printf("%s%s", header, disk)
}

// rpm prints the versions of packages. Its status is the number of missing packages.
func (h *Host) rpm(p *shell.Process) int {
	flags, ok := p.Flags("q,query a,all", 0, shell.Many)
	if !ok {
		return shell.StatusUsage
	}
	names := flags.Operands
	if !flags.Has("q") || flags.Has("a") == (len(names) > 0) {
		return p.Failf("only -q NAME and -qa are simulated")
	}
	versions := map[string]string{
		"kernel":         strings.TrimSuffix(h.Kernel, "."+architecture),
		"bash":           "5.1.8-9.el9",
		"chrony":         "4.5-1.el9",
		"coreutils":      "8.32-35.el9",
		"glibc":          "2.34-100.el9",
		"munge":          "0.5.13-13.el9",
		"openssh-server": "8.7p1-38.el9",
		"slurm":          "24.05.4-1.el9",
	}
	if flags.Has("a") {
		names = slices.Sorted(maps.Keys(versions))
	}
	missing := 0
	for _, name := range names {
		if version, ok := versions[name]; ok {
			p.Printf("%s-%s.%s\n", name, version, architecture)
		} else {
			p.Printf("package %s is not installed\n", name)
			missing++
		}
	}
	return min(missing, 254)
}
