package check_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/check"
)

func TestMemory(t *testing.T) {
	has := func(realMemory int, files ...string) func(*fakeNode) {
		return func(n *fakeNode) {
			n.write("/proc/meminfo", "MemTotal:       131072000 kB\nMemFree: 1 kB\n")
			n.expects(check.Expected{MemoryMiB: realMemory})
			for i := 0; i < len(files); i += 2 {
				n.write("/sys/devices/system/edac/mc/"+files[i], files[i+1])
			}
		}
	}
	runScenarios(t, "memory", []scenario{
		{"just enough", has(128_000, "mc0/ue_count", "0\n", "mc0/ce_count", "3\n"), want("ok: 125 GiB")},
		{"half", has(256_000), want("failed, inspect: 128000 MiB, and Slurm's RealMemory is 256000")},
		{"errors", has(1, "mc1/ue_count", "1\n", "mc0/ce_count", "5000\n"),
			want("failed, inspect: EDAC mc1: 1 uncorrected error", "warning, inspect: EDAC mc0: 5000 corrected errors")},
		{"Slurm is down", func(n *fakeNode) {
			has(1)(n)
			n.slurmErr = errors.New("down")
		}, want("unknown: Slurm's RealMemory is not known: down")},
		{"no /proc", func(*fakeNode) {}, want("unknown: /proc/meminfo has no MemTotal")},
	})
}

func TestMounts(t *testing.T) {
	// The stand-in fails for a mount point that is named after an error.
	const stat = `case $* in
		*stale) echo "stat: cannot read file system information for 'x': Stale file handle" >&2; exit 1 ;;
		*private) echo "stat: cannot read file system information for 'x': Permission denied" >&2; exit 1 ;;
		*"/50 x") echo "stat: the name has passed for a format" >&2; exit 1 ;;
		*demand*) echo "stat: this would have mounted it" >&2; exit 1 ;;
		esac`
	has := func(fstab, mounts string) func(*fakeNode) {
		return func(n *fakeNode) {
			n.write("/etc/fstab", fstab)
			n.write("/proc/mounts", mounts)
			n.install("stat", stat)
		}
	}
	const root = "/dev/sda1 / xfs rw 0 0\n"
	runScenarios(t, "mounts", []scenario{
		{"no fstab", func(*fakeNode) {}, nil},
		{"nothing is wanted", has("# UNCONFIGURED\n\n  # a /b nfs\n/dev/sda2 none swap sw\n/dev/sda3 swap swap defaults\n", root), nil},
		{"on demand", has("a:/a /demand1 nfs noauto 0 0\na:/b /demand2 nfs rw,x-systemd.automount 0 0\n",
			root+"systemd-1 /demand2 autofs rw 0 0\n"), nil},
		{"all is well", has(
			"UUID=1 / xfs defaults 0 0\na:/a /my\\040data/ nfs defaults\n/img /sw squashfs loop 0 0\n"+
				"a:/b /ref nfs rw,ro 0 0\n/ref /bound none bind",
			root+"a:/a /my\\040data nfs4 rw 0 0\n/dev/loop0 /sw squashfs ro 0 0\na:/b /ref nfs4 ro 0 0\na:/b /bound nfs4 ro 0 0\n",
		), want("ok: 5 mounts")},
		{"diskless with the fstab of its image", has("LABEL=root / ext4 defaults 0 1\n", "a:/image / nfs ro 0 0\n"), want("ok: 1 mount")},
		{"a container of many layers", has("none / overlay defaults\nnone /sw overlay defaults\n",
			"overlay /sw overlay rw,lowerdir="+strings.Repeat("/layer:", 500)+" 0 0\n"), want("ok: 2 mounts")},
		{"faults", has(
			"UUID=1 / xfs defaults 0 0\na:/a /scratch nfs nofail 0 0\na:/b /stale nfs noauto 0 0\na:/c /private nfs defaults 0 0\n",
			root+"/dev/sda1 / xfs ro 0 0\na:/a /scratch2 nfs rw 0 0\na:/b /stale nfs rw 0 0\na:/c /private nfs rw 0 0\n",
		), want(
			"failed, inspect: / is read-only",
			"failed, reboot: /scratch is not mounted",
			"failed, reboot: /stale: Stale file handle",
			"unknown, root: /private cannot be asked: Permission denied",
		)},
		{"odd lines", has("garbage\r\n/file /swap swap\r\na:/a /5%d\\040x nfs\r\n", root+"a:/a /5%d\\040x nfs rw 0 0\n"),
			want("ok: 1 mount")},
		{"a link that the account cannot follow", has("a:/a /closed/private nfs defaults\n", root+"a:/a /real nfs rw 0 0\n"),
			want("unknown, root: /closed/private cannot be asked: Permission denied")},
		{"a mount point that is a link", func(n *fakeNode) {
			n.write("/real/file", "")
			require.NoError(n.t, os.Symlink("real", n.root+"/link"))
			has("a:/a "+n.root+"/link nfs defaults\n", root+"a:/a "+n.root+"/real nfs rw 0 0\n")(n)
		}, want("ok: 1 mount")},
	})
}

func TestDisk(t *testing.T) {
	// The stand-in takes the figures for a mount point from its name. They are the size
	// of a block, blocks, free ones, available ones, inodes and free ones.
	const stat = `shift 3; for point; do case $point in
		/ | /boot) figures='4096 1000 50 0 100 50' ;;
		/large) figures='4096 2000000000 20000000 20000000 0 0' ;;
		/inodes) figures='4096 1000 900 900 100000 0' ;;
		/remote | /image) figures=unasked ;;
		*) figures='4096 1000 500 450 100 50' ;;
		esac; echo "usage: $figures $point"; done`
	has := func(mounts string) func(*fakeNode) {
		return func(n *fakeNode) {
			n.write("/proc/mounts", mounts)
			n.install("stat", stat)
		}
	}
	const unasked = "a:/a /remote nfs4 rw 0 0\n/dev/loop0 /image squashfs ro 0 0\n/dev/sdc /image ext4 ro 0 0\n" +
		"tmpfs /dev/shm tmpfs rw 0 0\n"
	runScenarios(t, "disk", []scenario{
		{"nothing local", has(unasked), nil},
		{"room", has(unasked + "/dev/sdb /a\\040b xfs rw 0 0\n"), want("ok: no file system is 90% full")},
		{"a full root in memory", has("tmpfs / tmpfs rw,size=1g 0 0\n"), want("failed, inspect: / is 100% full")},
		{"others", has("/dev/a /boot ext4 rw 0 0\n/dev/b /large xfs rw 0 0\n/dev/c /inodes ext4 rw 0 0\n"), want(
			"failed, inspect: /inodes has used 100% of its inodes",
			"warning, inspect: /boot is 100% full",
			"warning, inspect: /large is 99% full",
		)},
	})
}

func TestClock(t *testing.T) {
	has := func(offset time.Duration, chrony string) func(*fakeNode) {
		return func(n *fakeNode) {
			n.install("date", fmt.Sprintf(`echo "time: $(($(/bin/date +%%s) + %d))"`, int(offset.Seconds())))
			if chrony != "" {
				n.prints("chronyc", chrony, 0)
			}
		}
	}
	runScenarios(t, "clock", []scenario{
		{"right", has(0, ""), want("ok: agrees with this machine")},
		{"ahead", has(time.Hour, ""), want("failed, inspect: 1h0m0s ahead of this machine")},
		{"behind, and chrony knows", has(-10*time.Minute, "System time     : 600.1 seconds slow of NTP time\nLeap status     : Normal\n"),
			want("failed, inspect: 10m0s behind this machine")},
		{"this machine is wrong", has(time.Hour, "System time     : 0.000001 seconds fast of NTP time\nLeap status     : Normal\n"),
			want("warning, nothing: 1h0m0s ahead of this machine, whose clock may be wrong: the node's is kept by NTP")},
		{"adrift", has(0, "Leap status     : Not synchronised\n"), want("warning, inspect: NTP is not synchronised")},
	})
}

func TestServices(t *testing.T) {
	// Each unit has its state, and whether it is enabled.
	systemd := func(n *fakeNode, slurmd, munge string) {
		n.write("/run/systemd/system/x", "")
		n.install("systemctl", fmt.Sprintf(`case $2 in slurmd) set $1 %s ;; *) set $1 %s ;; esac
			if [ $1 = is-active ]; then echo $2; [ $2 = active ]; else echo $3; fi`, slurmd, munge))
	}
	inSlurm := func(n *fakeNode) {
		n.expects(check.Expected{})
		n.install("munged", "exit 1")
	}
	runScenarios(t, "services", []scenario{
		{"no Slurm", func(n *fakeNode) { systemd(n, "inactive not-found", "inactive disabled") }, nil},
		{"running", func(n *fakeNode) { systemd(n, "active enabled", "active enabled") }, want("ok: slurmd and munge running")},
		{"enabled and dead", func(n *fakeNode) { systemd(n, "failed enabled", "active enabled") },
			want("failed, reboot: slurmd is failed")},
		{"disabled on a node of Slurm", func(n *fakeNode) {
			inSlurm(n)
			systemd(n, "inactive disabled", "inactive disabled")
		}, want("failed, reboot: slurmd is inactive", "failed, reboot: munge is inactive")},
		{"a login node with the same image", func(n *fakeNode) {
			n.slurm = map[string]check.Expected{}
			systemd(n, "failed enabled", "active enabled")
		}, want("ok: munge running")},
		{"Slurm's own authentication", func(n *fakeNode) {
			inSlurm(n)
			n.write("/etc/slurm/slurm.key", "")
			systemd(n, "active enabled", "inactive disabled")
		}, want("ok: slurmd running")},
		{"without systemd", func(n *fakeNode) {
			inSlurm(n)
			n.write("/proc/7/stat", "7 (slurmd) S 1\n")
			n.write("/proc/8/stat", "8 (munged) Z 1\n")
		}, want("failed, reboot: munge is not running")},
		{"hidden processes", func(n *fakeNode) {
			n.expects(check.Expected{})
			require.NoError(n.t, os.Remove(n.root+"/proc/1/stat"))
		}, want("unknown, root: seeing whether slurmd runs needs root")},
	})
}

func TestFabric(t *testing.T) {
	const (
		active   = "InfiniBand|4: ACTIVE|5: LinkUp|200 Gb/sec (4X HDR)|9"
		unused   = "InfiniBand|1: DOWN|2: Polling|10 Gb/sec (4X SDR)|0"
		ethernet = "Ethernet|4: ACTIVE|5: LinkUp|25 Gb/sec (1X EDR)|9"
	)
	has := func(ports ...string) func(*fakeNode) {
		return func(n *fakeNode) {
			for i, port := range ports {
				values := strings.Split(port, "|")
				for j, file := range []string{"link_layer", "state", "phys_state", "rate", "counters/port_rcv_packets"} {
					n.write(fmt.Sprintf("/sys/class/infiniband/mlx5_%d/ports/1/%s", i, file), values[j]+"\n")
				}
			}
		}
	}
	runScenarios(t, "fabric", []scenario{
		{"no adapter", has(), nil},
		{"only Ethernet is used", has(ethernet, unused, "Ethernet|1: DOWN|3: Disabled|40 Gb/sec (4X QDR)|9"), nil},
		{"an unused second port", has(active, unused, ethernet), want("ok: 1 x 200 Gb/sec (4X HDR)")},
		{"a split cable", has("InfiniBand|4: ACTIVE|5: LinkUp|100 Gb/sec (2X HDR)|9"), want("ok: 1 x 100 Gb/sec (2X HDR)")},
		{"the only port is down", has(unused), want("failed, inspect: mlx5_0:1 is DOWN (Polling)")},
		{"faults beside a good port", has(active,
			"InfiniBand|1: DOWN|2: Polling|10 Gb/sec (4X SDR)|77",
			"InfiniBand|2: INIT|5: LinkUp|200 Gb/sec (4X HDR)|0",
			"InfiniBand|4: ACTIVE|5: LinkUp|50 Gb/sec (1X HDR)|9",
			"InfiniBand|4: ACTIVE|5: LinkUp|100 Gb/sec (4X EDR)|9",
		), want(
			"failed, inspect: mlx5_1:1 is DOWN (Polling)",
			"failed, inspect: mlx5_2:1 is INIT: its link is up, and no subnet manager has set it up",
			"failed, inspect: mlx5_3:1 runs at only 50 Gb/sec (1X HDR)",
			"warning, inspect: mlx5_4:1 runs at 100 Gb/sec (4X EDR), and a like port at 200",
		)},
		{"no driver", func(n *fakeNode) { n.addDevice("0000:41:00.0", "0x15b3", "0x020700", "0x101b", "") },
			want("failed, reboot: the InfiniBand adapter 0000:41:00.0 has no driver")},
	})
}

func TestNHC(t *testing.T) {
	// The stand-in fails unless it is told neither to drain nor to resume.
	const guard = `case $* in *" MARK_OFFLINE=0 ONLINE_NODE=: OFFLINE_NODE=: DETACHED_MODE=0") ;; *) echo unsafe; exit 1 ;; esac; `
	has := func(script string, files ...string) func(*fakeNode) {
		return func(n *fakeNode) {
			n.install("id", "echo 0")
			n.install("nhc", guard+script)
			for i := 0; i < len(files); i += 2 {
				n.write(files[i], files[i+1])
			}
		}
	}
	const conf = "/etc/nhc/nhc.conf"
	runScenarios(t, "nhc", []scenario{
		{"passes", has("", conf, "# * || export ONLINE_NODE=x\n", "/etc/default/nhc", "MARK_OFFLINE=1\nDETACHED_MODE=0\n"),
			want("ok: passed")},
		{"fails", has("echo 'ERROR:  nhc:  Health check failed:  no swap'; exit 1", conf, ""), want("failed, inspect: no swap")},
		{"has no configuration", has(""), want("unknown: nhc has checked nothing, as there is no /etc/nhc/nhc.conf")},
		{"would resume", has("echo ran; exit 1", conf, "", "/etc/sysconfig/nhc", "ONLINE_NODE=/x\n"),
			want("unknown: /etc/sysconfig/nhc sets ONLINE_NODE, OFFLINE_NODE or DETACHED_MODE, so nhc might drain or resume the node")},
		{"is not root", func(n *fakeNode) {
			has("echo ran; exit 1")(n)
			n.install("id", "echo 1000")
		}, want("unknown, root: nhc needs root")},
	})
}
