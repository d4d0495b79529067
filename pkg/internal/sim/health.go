package sim

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/coreutils"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// This file has the files and programs from which a host's health is judged.

// Plant adds an entry to the host's files, as [vfs.Tree.Plant] does.
func (h *Host) Plant(name string, seed vfs.Seed) { h.files().Plant(name, seed) }

func (h *Host) addHealthFiles(tree *vfs.Tree) {
	const fstab = "/dev/sda1 / xfs defaults 0 0\n" +
		"storage:/scratch /scratch nfs defaults,_netdev 0 0\n"
	const mounts = "/dev/sda1 / xfs rw,relatime 0 0\n" +
		"proc /proc proc rw,nosuid,nodev,noexec,relatime 0 0\n" +
		"storage:/scratch /scratch nfs4 rw,relatime,vers=4.2 0 0\n"
	tree.Plant("/etc/fstab", vfs.Text(0o644, fstab))
	tree.Plant("/proc/mounts", vfs.Text(0o444, mounts))
	tree.Plant("/proc/cmdline", vfs.Text(0o444, "root=/dev/sda1 ro console=ttyS0,115200\n"))
	tree.Plant("/proc/1/stat", vfs.Text(0o444, "1 (systemd) S 0 1 1\n"))
	tree.Plant("/scratch", vfs.Seed{Mode: fs.ModeDir | fs.ModeSticky | fs.ModePerm})
	tree.Plant("/run/systemd/system", vfs.Seed{Mode: fs.ModeDir | 0o755})
	tree.Plant("/sys/bus/pci/devices/0000:00:00.0/class", vfs.Text(0o444, "0x060000\n"))
}

// dmesg prints the kernel's messages of this boot, which every account may read.
func (h *Host) dmesg(p *shell.Process) int {
	if _, ok := p.Flags("", 0, 0); !ok {
		return 1
	}
	booted := h.boot.Load().time
	for _, e := range h.journal() {
		if e.program == "kernel" && !e.time.Before(booted) {
			p.Printf("[%12.6f] %s\n", e.time.Sub(booted).Seconds(), e.message)
		}
	}
	return 0
}

func (*Host) slurmd(p *shell.Process) int {
	if len(p.Args) != 2 || p.Args[1] != "-V" && p.Args[1] != "--version" {
		return p.Failf("only -V is simulated")
	}
	return p.Printf("slurm 24.05.4\n")
}

// stat adds -f, which needs the host's disk, to the program of package coreutils.
func (*Host) stat(p *shell.Process) int {
	if len(p.Args) < 2 || p.Args[1] != "-f" {
		return coreutils.Programs["stat"](p)
	}
	flags, ok := p.Flags("f c,format=", 1, shell.Many)
	if !ok {
		return 1
	}
	// The figures are those of df, in blocks of 1 KiB.
	const inodes = 1 << 20
	size := int64(diskKiB)
	free := size - systemDiskKiB - p.Files.Used()>>10
	status := 0
	for _, name := range flags.Operands {
		if _, err := p.Files.Stat(name); err != nil {
			status = p.Fail(err)
			continue
		}
		fields := strings.NewReplacer("%n", name, "%t", "58465342", "%T", "xfs", "%S", "1024", "%b", fmt.Sprint(size),
			"%f", fmt.Sprint(free), "%a", fmt.Sprint(free), "%c", fmt.Sprint(inodes), "%d", fmt.Sprint(inodes/2))
		p.Printf("%s\n", fields.Replace(flags.Value("c", "%n %T")))
	}
	return status
}
