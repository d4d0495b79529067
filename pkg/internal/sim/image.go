package sim

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/coreutils"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// What every host is made of.
const (
	processors      = 64
	memoryKiB       = 256 << 20
	usedMemoryKiB   = 6 << 20
	systemDiskKiB   = 4 << 20
	loadAverages    = "0.08 0.03 0.01"
	architecture    = "x86_64"
	operatingSystem = `NAME="Demo Linux"
VERSION="9.4"
ID="demo"
ID_LIKE="rhel"
VERSION_ID="9.4"
PRETTY_NAME="Demo Linux 9.4"
`
)

// plantFiles returns the files of a freshly installed host.
func (h *Host) plantFiles() *vfs.Tree {
	tree := vfs.New(&h.site.disk, h.Name, func(op vfs.Op, path string) {
		// The nameless file in which the wrapper stores stdin is no change to the host.
		if !strings.HasPrefix(path, "/tmp/clusterctl-stdin.") {
			h.Record(string(op), path)
		}
	})
	for name := range coreutils.Programs {
		tree.Plant("/usr/bin/"+name, vfs.Seed{Mode: 0o755, Program: name})
	}
	for name := range systemPrograms {
		tree.Plant("/usr/bin/"+name, vfs.Seed{Mode: 0o755, Program: name})
	}
	const device, link = fs.ModeDevice | fs.ModeCharDevice | 0o666, fs.ModeSymlink | fs.ModePerm
	const dir, scratch = fs.ModeDir | 0o755, fs.ModeDir | fs.ModeSticky | fs.ModePerm
	for name, seed := range map[string]vfs.Seed{
		sftpServerPath: {Mode: 0o755, Program: sftpServerPath},
		"/bin":         {Mode: link, Target: "usr/bin"},
		"/sbin":        {Mode: link, Target: "usr/bin"},
		"/usr/sbin":    {Mode: link, Target: "bin"},

		"/usr/local/bin": {Mode: dir}, "/opt": {Mode: dir}, "/run": {Mode: dir}, "/srv": {Mode: dir},
		"/tmp": {Mode: scratch}, "/var/tmp": {Mode: scratch},
		vfs.Root.Home: {Mode: fs.ModeDir | 0o700},
		Operator.Home: {Mode: fs.ModeDir | 0o700, Owner: Operator},

		"/dev/null": {Mode: device, Device: func([]byte) (int, error) { return 0, io.EOF }},
		"/dev/zero": {
			Mode: device,
			Device: func(p []byte) (int, error) {
				clear(p)
				return len(p), nil
			},
		},
		"/dev/urandom": {Mode: device, Device: rand.Read},

		"/etc/hostname":   vfs.Text(0o644, h.Name+"\n"),
		"/etc/hosts":      vfs.Text(0o644, Loopback+" localhost\n"),
		"/etc/motd":       vfs.Text(0o644, "This host is simulated.\n"),
		"/etc/os-release": vfs.Text(0o644, operatingSystem),
		"/etc/passwd":     vfs.Text(0o644, "root:x:0:0::/root:/bin/sh\ndemo:x:1000:1000::/home/demo:/bin/sh\n"),
		"/etc/group":      vfs.Text(0o644, "root:x:0:\ndemo:x:1000:\n"),

		"/sys/class/dmi/id/sys_vendor":     vfs.Text(0o444, h.Vendor+"\n"),
		"/sys/class/dmi/id/product_name":   vfs.Text(0o444, h.Product+"\n"),
		"/sys/class/dmi/id/product_serial": vfs.Text(0o400, h.Serial+"\n"),
		"/sys/class/dmi/id/bios_version":   vfs.Text(0o444, h.BIOS+"\n"),

		"/proc/loadavg":                   vfs.Text(0o444, loadAverages+" 1/812 4000\n"),
		"/proc/cpuinfo":                   {Mode: 0o444, Content: cpuinfo},
		"/proc/meminfo":                   {Mode: 0o444, Content: meminfo},
		"/proc/uptime":                    {Mode: 0o444, Content: h.procUptime},
		"/proc/sys/kernel/random/boot_id": {Mode: 0o444, Content: func() string { return h.boot.Load().id + "\n" }},

		"/var/log/messages": {
			Mode:    0o644,
			Content: h.log("kernel: Linux version "+h.Kernel, "systemd[1]: Reached target Multi-User System."),
		},
		"/var/log/boot.log": {
			Mode:    0o644,
			Content: h.log("systemd[1]: Started chronyd.", "systemd[1]: Started sshd."),
		},
		"/var/log/slurmd.log": {
			Mode:    0o644,
			Content: h.log("slurmd: started", fmt.Sprintf("slurmd: CPUs=%d", processors)),
		},
	} {
		tree.Plant(name, seed)
	}
	if h.Ethernet != "" {
		tree.Plant("/sys/class/net/eth0/address", vfs.Text(0o444, h.Ethernet+"\n"))
	}
	return tree
}

func cpuinfo() string {
	var out strings.Builder
	for i := range processors {
		fmt.Fprintf(&out, "processor\t: %d\nmodel name\t: Simulated %d-Core Processor\ncpu MHz\t\t: 2450.000\nphysical id\t: 0\n\n", i, processors)
	}
	return out.String()
}

func meminfo() string {
	return fmt.Sprintf("MemTotal:       %d kB\nMemFree:        %[2]d kB\nMemAvailable:   %[2]d kB\nSwapTotal:             0 kB\n",
		memoryKiB, memoryKiB-usedMemoryKiB)
}

func (h *Host) procUptime() string {
	up := time.Since(h.boot.Load().time).Seconds()
	return fmt.Sprintf("%.2f %.2f\n", up, up*processors)
}

// log returns the content of a log whose lines were written at boot.
func (h *Host) log(lines ...string) func() string {
	return func() string {
		prefix := h.boot.Load().time.UTC().Format(time.Stamp) + " " + h.Name + " "
		return prefix + strings.Join(lines, "\n"+prefix) + "\n"
	}
}
