package check_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/check"
)

const booted = "[    0.000000] Linux version 6.1.0\n"

func TestRecordedKernelLogs(t *testing.T) {
	for name, findings := range map[string][]string{
		"xid119.log": {"failed, reboot: Xid 119 (GSP timeout) on GPU 0000:9b:00"},
		"xid79-sxid20034.log": {
			"failed, reboot: Xid 79 (fallen off the bus) on GPU 0000:91:00",
			"failed, reboot: SXid 20034 (fatal NVSwitch error)",
		},
		"xid149-154.log": {
			"failed, reboot: Xid 149 (fatal NVLink error) on GPUs 0008:01:00, 0009:01:00",
			"failed, reboot: Xid 154 (Drain and Reset) on GPU 0009:01:00",
			"failed, reboot: Xid 154 (GPU Reset Required) on GPUs 0008:01:00, 0018:01:00, 0019:01:00",
		},
		"xid45-hung-task.log": {"failed, reboot: hung task cache_mgr_event"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.prints("dmesg", recording(t, name), 0)
			assert.Equal(t, findings, n.check("kernel"))
		})
	}
}

func TestKernelLog(t *testing.T) {
	logs := func(lines ...string) func(*fakeNode) {
		return func(n *fakeNode) { n.prints("dmesg", booted+strings.Join(lines, "\n"), 0) }
	}
	refuses := func(n *fakeNode) {
		n.install("dmesg", "echo 'dmesg: read kernel buffer failed: Operation not permitted' >&2; exit 1")
	}
	runScenarios(t, "kernel", []scenario{
		{"harmless lines", logs(
			"mce: CPU0: Thermal monitoring enabled (TM1)",
			"MCE: In-kernel MCE decoding enabled.",
			"[Hardware Error]: event severity: fatal",
			"blk_update_request: I/O error, dev fd0, sector 0",
			"Buffer I/O error on dev sr0, logical block 0",
			"critical target error, dev sda, sector 8 op 0x3:(DISCARD)",
			"NVRM: Xid (PCI:0000:01:00): 43, pid=7, name=app, Ch 00000008",
			"NVRM: Xid (PCI:0000:01:00): 63, Row Remapper",
			"NVRM: Xid (PCI:0000:01:00): 154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)",
			"Out of memory: Killed process 77 (app)",
		), want("ok: nothing since boot")},
		{"warnings", logs(
			"NVRM: Xid (0000:01:00): 13, Graphics Exception",
			"NVRM: Xid (PCI:0000:01:00): 145, RLW_RXPIPE Nonfatal XC0 i0 Link 00",
			"NVRM: Xid (PCI:0000:01:00): 790, new",
			"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32",
			"mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 7: 8c00004000010090",
		), want(
			"warning, inspect: Xid 790 (no action is known for it) on GPU 0000:01:00",
			"warning, inspect: machine check: a corrected hardware error",
			"warning, nothing: Xid 13 (graphics engine exception) on GPU 0000:01:00",
			"warning, nothing: Xid 145 (nonfatal NVLink error) on GPU 0000:01:00",
			"warning, nothing: SXid 12028 (nonfatal NVSwitch error)",
		)},
		{"failures", logs(
			"NVRM: Xid (PCI:0000:01:00): 54, power",
			"mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 7: be00000000800400",
			"I/O error, dev nvme0n1, sector 12 op 0x0:(READ)",
			"EXT4-fs error (device sda2): ext4_find_entry",
			"NVRM: The NVIDIA GPU 0000:18:00.0\nNVRM: (PCI ID: 10de:2901) installed in this system has",
			"NVRM: fallen off the bus and is not responding to commands.",
		), want(
			"failed, inspect: Xid 54 (auxiliary power is not connected) on GPU 0000:01:00",
			"failed, inspect: machine check: an uncorrected hardware error",
			"failed, inspect: I/O errors on nvme0n1",
			"failed, inspect: file system errors on sda2",
			"failed, reboot: a GPU has fallen off the bus",
		)},
		{"a flood hides nothing", logs(
			strings.Repeat("NVRM: Xid (PCI:0000:01:00): 43, pid=7\n", 21_000),
			"NVRM: Xid (PCI:0000:01:00): 48, DBE \xff",
		), want("failed, reboot: Xid 48 (double-bit ECC error) on GPU 0000:01:00")},
		{"the journal has what dmesg has lost", func(n *fakeNode) {
			n.prints("dmesg", "[9999.0] usb 1-1: new device\n", 0)
			n.prints("journalctl", "Linux version 6\nINFO: task nfsd:12 blocked for more than 120 seconds.\n", 0)
		}, want("failed, reboot: hung task nfsd")},
		{"the journal is open to the account", func(n *fakeNode) {
			refuses(n)
			n.prints("journalctl", "Linux version 6\n", 0)
		}, want("ok: nothing since boot")},
		{"neither is open", func(n *fakeNode) {
			refuses(n)
			n.prints("journalctl", "", 0)
		}, want("unknown, root: reading the kernel's log needs root; dmesg: read kernel buffer failed: Operation not permitted")},
		{"dmesg dies halfway", func(n *fakeNode) { n.prints("dmesg", booted, 139) }, want("unknown: dmesg failed: exit 139")},
		{"no dmesg", func(*fakeNode) {}, want("unknown: dmesg is not installed")},
	})
}

func TestASlowJournalFailsNoNodeAndHidesNoXid(t *testing.T) {
	t.Parallel()
	const unread = "unknown: the journal, which has the older messages, gave no answer within 30s"
	for stdout, findings := range map[string][]string{
		"0 : dmesg exit 0\n":                         {unread},
		"0 : fallen off the bus\n0 : dmesg exit 0\n": {"failed, reboot: a GPU has fallen off the bus", unread},
		"": {"failed, reboot: hung: no answer within 30s"},
	} {
		client, err := check.New(check.Options{Runner: cannedRunner{stdout: stdout, err: errTimedOut}})
		require.NoError(t, err)
		results, err := client.Run(t.Context(), oneNode, check.Request{Only: []string{"kernel"}})
		require.NoError(t, err)
		assert.Equal(t, findings, describe(results[0].Value))
	}
}
