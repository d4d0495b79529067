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
	diskKiB         = 100 << 20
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

// freshFiles returns the files of a freshly installed host.
func (h *Host) freshFiles() *vfs.Tree {
	tree := vfs.New(&h.site.disk, h.Name, func(op vfs.Op, path string) {
		// clusterctl's wrapper stores stdin in a temporary file, which is no change to the host.
		if !strings.HasPrefix(path, "/tmp/clusterctl-stdin.") {
			h.Record(string(op), path)
		}
	})
	addPrograms(tree)
	addDirectories(tree)
	addDevices(tree)
	h.addEtc(tree)
	h.addSys(tree)
	h.addProc(tree)
	h.addLogs(tree)
	h.addHealthFiles(tree)
	return tree
}

func addPrograms(tree *vfs.Tree) {
	for name := range coreutils.Programs {
		tree.Plant("/usr/bin/"+name, vfs.Seed{Mode: 0o755, Program: name})
	}
	for name := range systemPrograms {
		tree.Plant("/usr/bin/"+name, vfs.Seed{Mode: 0o755, Program: name})
	}
	tree.Plant(sftpServerPath, vfs.Seed{Mode: 0o755, Program: sftpServerPath})

	const link = fs.ModeSymlink | fs.ModePerm
	tree.Plant("/bin", vfs.Seed{Mode: link, Target: "usr/bin"})
	tree.Plant("/sbin", vfs.Seed{Mode: link, Target: "usr/bin"})
	tree.Plant("/usr/sbin", vfs.Seed{Mode: link, Target: "bin"})
}

func addDirectories(tree *vfs.Tree) {
	for _, dir := range []string{"/usr/local/bin", "/opt", "/run", "/srv"} {
		tree.Plant(dir, vfs.Seed{Mode: fs.ModeDir | 0o755})
	}
	for _, dir := range []string{"/tmp", "/var/tmp"} {
		tree.Plant(dir, vfs.Seed{Mode: fs.ModeDir | fs.ModeSticky | fs.ModePerm})
	}
	for _, user := range users {
		tree.Plant(user.Home, vfs.Seed{Mode: fs.ModeDir | 0o700, Owner: user})
	}
}

func addDevices(tree *vfs.Tree) {
	const device = fs.ModeDevice | fs.ModeCharDevice | 0o666
	readNothing := func([]byte) (int, error) { return 0, io.EOF }
	readZeros := func(p []byte) (int, error) {
		clear(p)
		return len(p), nil
	}
	tree.Plant("/dev/null", vfs.Seed{Mode: device, Device: readNothing})
	tree.Plant("/dev/zero", vfs.Seed{Mode: device, Device: readZeros})
	tree.Plant("/dev/urandom", vfs.Seed{Mode: device, Device: rand.Read})
}

func (h *Host) addEtc(tree *vfs.Tree) {
	tree.Plant("/etc/hostname", vfs.Text(0o644, h.Name+"\n"))
	tree.Plant("/etc/hosts", vfs.Text(0o644, Loopback+" localhost\n"))
	tree.Plant("/etc/motd", vfs.Text(0o644, "This host is simulated.\n"))
	tree.Plant("/etc/os-release", vfs.Text(0o644, operatingSystem))
	tree.Plant("/etc/passwd", vfs.Text(0o644, "root:x:0:0::/root:/bin/sh\ndemo:x:1000:1000::/home/demo:/bin/sh\n"))
	tree.Plant("/etc/group", vfs.Text(0o644, "root:x:0:\ndemo:x:1000:\n"))
}

func (h *Host) addSys(tree *vfs.Tree) {
	tree.Plant("/sys/class/dmi/id/sys_vendor", vfs.Text(0o444, h.Vendor+"\n"))
	tree.Plant("/sys/class/dmi/id/product_name", vfs.Text(0o444, h.Product+"\n"))
	tree.Plant("/sys/class/dmi/id/product_serial", vfs.Text(0o400, h.Serial+"\n"))
	tree.Plant("/sys/class/dmi/id/bios_version", vfs.Text(0o444, h.BIOS+"\n"))
	if h.Ethernet != "" {
		tree.Plant("/sys/class/net/eth0/address", vfs.Text(0o444, h.Ethernet+"\n"))
	}
}

func (h *Host) addProc(tree *vfs.Tree) {
	bootID := func() string { return h.boot.Load().id + "\n" }
	tree.Plant("/proc/loadavg", vfs.Text(0o444, loadAverages+" 1/812 4000\n"))
	tree.Plant("/proc/cpuinfo", vfs.Seed{Mode: 0o444, Content: cpuinfo})
	tree.Plant("/proc/meminfo", vfs.Seed{Mode: 0o444, Content: meminfo})
	tree.Plant("/proc/uptime", vfs.Seed{Mode: 0o444, Content: h.procUptime})
	tree.Plant("/proc/sys/kernel/random/boot_id", vfs.Seed{Mode: 0o444, Content: bootID})
}

func (h *Host) addLogs(tree *vfs.Tree) {
	messages := h.log("kernel: Linux version "+h.Kernel, "systemd[1]: Reached target Multi-User System.")
	bootLog := h.log("systemd[1]: Started chronyd.", "systemd[1]: Started sshd.")
	slurmdLog := h.log("slurmd: started", fmt.Sprintf("slurmd: CPUs=%d", processors))
	tree.Plant("/var/log/messages", vfs.Seed{Mode: 0o644, Content: messages})
	tree.Plant("/var/log/boot.log", vfs.Seed{Mode: 0o644, Content: bootLog})
	tree.Plant("/var/log/slurmd.log", vfs.Seed{Mode: 0o644, Content: slurmdLog})
}

func cpuinfo() string {
	var out strings.Builder
	for i := range processors {
		fmt.Fprintf(&out, "processor\t: %d\n", i)
		fmt.Fprintf(&out, "model name\t: Simulated %d-Core Processor\n", processors)
		out.WriteString("microcode\t: 0xa0011d5\ncpu MHz\t\t: 2450.000\nphysical id\t: 0\n\n")
	}
	return out.String()
}

func meminfo() string {
	const format = "MemTotal:       %d kB\n" +
		"MemFree:        %[2]d kB\n" +
		"MemAvailable:   %[2]d kB\n" +
		"SwapTotal:             0 kB\n"
	return fmt.Sprintf(format, memoryKiB, memoryKiB-usedMemoryKiB)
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
