package check_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/check"
)

// recordedLogs has each recording of nvidia-smi -q, with what must be found in it.
var recordedLogs = map[string][]string{
	"h100x8-580.xml":   {"ok: 8 x NVIDIA H100 80GB HBM3"},
	"b200x8-580.xml":   {"ok: 8 x NVIDIA B200"},
	"gb200x4-580.xml":  {"ok: 4 x NVIDIA GB200"},
	"a100-570.xml":     {"ok: 1 x NVIDIA A100-SXM4-40GB"},
	"t4-595.xml":       {"ok: 1 x Tesla T4"},
	"a100-mig-535.xml": {"ok: 4 x NVIDIA A100-SXM4-80GB"},
	"a10g-515.xml":     {"ok: 1 x NVIDIA A10G"},
	"t4-515.xml":       {"ok: 1 x Tesla T4"},
	"p400-418.xml":     {"ok: 1 x Quadro P400"},
	"mock-gb200x2-lost-580.xml": {
		"failed, inspect: GPU 0000:0a:00: a row of its memory could not be remapped",
		"failed, reboot: GPU 0000:0a:00: 5 uncorrected ECC errors",
		"failed, reboot: GPU 0000:0b:00: GPU is lost",
	},
	"h100x8-powerbrake-535.q.txt": {"failed, inspect: all 8 GPUs: hardware slowdown by the power brake"},
	"a10-remap-pending-535.q.txt": {"failed, reboot: GPU 0000:07:00: a remapping of memory rows is pending"},
}

func TestRecordedGPUs(t *testing.T) {
	for name, findings := range recordedLogs {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.prints("nvidia-smi", recording(t, name), 0)
			assert.Equal(t, findings, n.check("gpu"))
		})
	}
}

const cleanECC = "<ecc_mode><current_ecc>Enabled</current_ecc></ecc_mode>\n" +
	"<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>\n"

// nvidiaLog returns a log with a GPU for each body, on the buses 01 and on.
func nvidiaLog(bodies ...string) string {
	var log strings.Builder
	fmt.Fprintf(&log, "<nvidia_smi_log>\n<driver_version>580.1</driver_version>\n<attached_gpus>%d</attached_gpus>\n", len(bodies))
	for i, body := range bodies {
		fmt.Fprintf(&log, "<gpu id=\"00000000:%02X:00.0\">\n<product_name>X</product_name>\n%s</gpu>\n", i+1, body)
	}
	return log.String() + "</nvidia_smi_log>\n"
}

// addGPUs puts NVIDIA's GPUs on the buses 01 and on.
func (n *fakeNode) addGPUs(count int, driver string) {
	for i := range count {
		n.addDevice(fmt.Sprintf("0000:%02x:00.0", i+1), "0x10de", "0x030200", "0x2330", driver)
	}
}

func TestFaultsOfOneGPU(t *testing.T) {
	cases := []struct{ body, want string }{
		{"<gpu_recovery_action>Drain and Reset</gpu_recovery_action>", "failed, reboot: its recovery action is Drain and Reset"},
		{"<gpu_reset_status><reset_required>Yes</reset_required></gpu_reset_status>", "failed, reboot: it needs a reset"},
		{"<remapped_rows><remapped_row_pending>Yes</remapped_row_pending></remapped_rows>",
			"failed, reboot: a remapping of memory rows is pending"},
		{"<retired_pages><pending_retirement>Yes</pending_retirement></retired_pages>",
			"failed, reboot: a retirement of memory pages is pending"},
		{"<ecc_errors><volatile><double_bit><device_memory>2</device_memory><total>2</total></double_bit></volatile></ecc_errors>",
			"failed, reboot: 2 uncorrected ECC errors"},
		{"<ecc_errors><volatile><sram_uncorrectable_secded>1</sram_uncorrectable_secded></volatile></ecc_errors>",
			"failed, reboot: 1 uncorrected ECC error"},
		{"<ecc_errors><aggregate><sram_threshold_exceeded>Yes</sram_threshold_exceeded></aggregate></ecc_errors>",
			"failed, inspect: its SRAM has had too many errors"},
		{"<clocks_throttle_reasons><clocks_throttle_reason_hw_thermal_slowdown>Active" +
			"</clocks_throttle_reason_hw_thermal_slowdown></clocks_throttle_reasons>", "failed, inspect: hardware slowdown by heat"},
		{"<fabric><state>In Progress</state><status>N/A</status></fabric>",
			"failed, reboot: its NVLink fabric state is In Progress; the fabric manager may not be running"},
		{"<fabric><state>Completed</state><status>Timeout</status></fabric>", "failed, reboot: its NVLink fabric status is Timeout"},
		{"<fabric><state>Completed</state><health><bandwidth>Degraded</bandwidth></health></fabric>",
			"warning, inspect: its NVLink bandwidth is degraded"},
		{"<remapped_rows>Unknown Error</remapped_rows>", "unknown: remapped_rows reads Unknown Error"},
		{"<remapped_rows><remapped_row_pending>Ye</remapped_row_pending></remapped_rows>",
			"unknown: it is not known whether a remapping of memory rows is pending: the value is Ye"},
		// These are no faults.
		{"<ecc_errors><aggregate><dram_uncorrectable>8</dram_uncorrectable></aggregate></ecc_errors>", ""},
		{"<remapped_rows><remapped_row_unc>3</remapped_row_unc></remapped_rows>", ""},
		{"<clocks_event_reasons><clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap></clocks_event_reasons>", ""},
		{"<processes>\n<process_name>a<b GPU is lost</process_name>\n</processes>", ""},
	}
	var bodies, findings []string
	for i, c := range cases {
		bodies = append(bodies, cleanECC+c.body+"\n")
		if head, evidence, found := strings.Cut(c.want, ": "); found {
			findings = append(findings, fmt.Sprintf("%s: GPU 0000:%02x:00: %s", head, i+1, evidence))
		}
	}
	n := newNode(t)
	n.prints("nvidia-smi", nvidiaLog(bodies...), 0)
	assert.ElementsMatch(t, findings, n.check("gpu"))
}

const noDriver = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. Make sure that it is installed.\n"

func TestFailuresOfNvidiaSMI(t *testing.T) {
	says := func(text string, exit int) func(*fakeNode) {
		return func(n *fakeNode) {
			n.addGPUs(1, "nvidia")
			n.prints("nvidia-smi", text, exit)
		}
	}
	const lost = "Unable to determine the device handle for GPU0000:0B:00.0: Unknown Error"
	runScenarios(t, "gpu", []scenario{
		{"no driver", says(noDriver, 9),
			want("failed, reboot: nvidia-smi: NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")},
		{"after an upgrade", says("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 580.1\n", 18),
			want("failed, reboot: nvidia-smi: Failed to initialize NVML: Driver/library version mismatch")},
		{"a lost GPU with exit 0", says(lost+"\n"+nvidiaLog(cleanECC), 0), want("failed, reboot: nvidia-smi: " + lost)},
		{"a lost GPU within the log", says(nvidiaLog(cleanECC+"\n\t"+lost+"\n"), 0), want("failed, reboot: nvidia-smi: " + lost)},
		{"a GPU that is counted and not described", func(n *fakeNode) {
			n.addGPUs(2, "nvidia")
			n.prints("nvidia-smi", strings.Replace(nvidiaLog(cleanECC), "</gpu>", "</gpu><attached_gpus>2</attached_gpus>", 1), 0)
		}, want("unknown: nvidia-smi describes only 1 of its 2 GPUs")},
		{"no devices", says("No devices were found\n", 6), want("failed, reboot: nvidia-smi: No devices were found")},
		{"no permission", says("Failed to initialize NVML: Insufficient Permissions\n", 4),
			want("unknown, root: nvidia-smi: Failed to initialize NVML: Insufficient Permissions")},
		{"silence", says("", 0), want("unknown: the output of nvidia-smi is cut short or cannot be read")},
		{"half a log", says(strings.TrimSuffix(nvidiaLog(cleanECC), "</gpu>\n</nvidia_smi_log>\n"), 0),
			want("unknown: the output of nvidia-smi is cut short or cannot be read")},
		{"a missing element is not zero", says(nvidiaLog(""), 0), want("unknown: GPU 0000:01:00: nvidia-smi gives no count of ECC errors")},
	})
}

func TestCountsOfGPUs(t *testing.T) {
	hasTwo := func(n *fakeNode) {
		n.addGPUs(2, "nvidia")
		n.prints("nvidia-smi", nvidiaLog(cleanECC, cleanECC), 0)
	}
	runScenarios(t, "gpu", []scenario{
		{"the VGA devices of BMCs", func(n *fakeNode) {
			n.addDevice("0000:03:00.0", "0x1a03", "0x030000", "0x2000", "ast")
			n.addDevice("0000:04:00.0", "0x1002", "0x030000", "0x515e", "radeon")
		}, nil},
		{"GPUs for virtual machines", func(n *fakeNode) { n.addGPUs(2, "vfio-pci") }, nil},
		{"switches, virtual functions and a console card do not count", func(n *fakeNode) {
			hasTwo(n)
			n.addDevice("0000:05:00.0", "0x10de", "0x068000", "0x1af1", "nvidia-nvswitch")
			n.addDevice("0000:01:00.4", "0x10de", "0x030200", "0x2330", "nvidia")
			n.write("/sys/bus/pci/devices/0000:01:00.4/physfn", "")
			n.addDevice("0000:09:00.0", "0x10de", "0x030000", "0x0a65", "")
			n.expects(check.Expected{GRES: "gpu:h100:1(S:0,1),gpu:1,shard:16"})
		}, want("ok: 2 x X")},
		{"one is not in the driver", func(n *fakeNode) {
			hasTwo(n)
			n.addDevice("0000:9b:00.0", "0x10de", "0x030200", "0x2330", "")
		}, want("failed, reboot: 3 GPUs on the bus, and 2 in the driver, which lacks 0000:9b:00")},
		{"a login inside a job sees fewer", func(n *fakeNode) {
			n.addGPUs(2, "nvidia")
			n.prints("nvidia-smi", nvidiaLog(cleanECC), 0)
			n.write("/proc/self/cgroup", "0::/system.slice/slurmstepd.scope/job_7/step_extern\n")
			n.expects(check.Expected{GRES: "gpu:2"})
		}, want("unknown: nvidia-smi sees only some of the GPUs, and this login is confined to a job")},
		{"one has left the bus", func(n *fakeNode) {
			hasTwo(n)
			n.expects(check.Expected{GRES: "gpu:h100:3(S:0-1)"})
		}, want("failed, power-cycle: 2 GPUs, and Slurm's GRES has 3")},
		{"all have left the bus", func(n *fakeNode) { n.expects(check.Expected{GRES: "gpu:4"}) },
			want("failed, power-cycle: no GPU is on the bus, and Slurm's GRES has 4")},
		{"Slurm counts MIG devices", func(n *fakeNode) {
			n.addGPUs(1, "nvidia")
			n.prints("nvidia-smi", nvidiaLog(cleanECC+"<mig_devices>"+strings.Repeat("<mig_device/>", 7)+"</mig_devices>"), 0)
			n.expects(check.Expected{GRES: "gpu:1g.10gb:7"})
		}, want("ok: 1 x X")},
		{"Slurm is down", func(n *fakeNode) {
			hasTwo(n)
			n.slurmErr = errors.New("down")
		}, want("unknown: Slurm's GRES is not known: down")},
		{"a CPU node with the image of the GPU nodes", func(n *fakeNode) {
			n.prints("nvidia-smi", noDriver, 9)
			n.expects(check.Expected{})
		}, want("ok: no GPU, and Slurm expects none")},
		{"nvidia-smi alone, without Slurm", func(n *fakeNode) { n.prints("nvidia-smi", "No devices were found\n", 6) },
			want("failed, inspect: no GPU is on the bus; nvidia-smi: No devices were found")},
		{"no driver at all", func(n *fakeNode) { n.addGPUs(2, "") },
			want("failed, inspect: all 2 GPUs: NVIDIA's driver is not loaded, and nvidia-smi is not installed")},
		{"a driver without nvidia-smi", func(n *fakeNode) { n.addGPUs(1, "nvidia") },
			want("unknown: GPU 0000:01:00: nvidia-smi is not installed")},
	})
}

func TestNVLinks(t *testing.T) {
	board := func(hasSwitch bool, name string, edit func(string) string) func(*fakeNode) {
		return func(n *fakeNode) {
			n.addGPUs(2, "nvidia")
			if hasSwitch {
				n.addDevice("0000:05:00.0", "0x10de", "0x068000", "0x1af1", "")
			}
			n.write("/links", edit(recording(n.t, name)))
			n.write("/log", nvidiaLog(cleanECC, cleanECC))
			n.install("nvidia-smi", fmt.Sprintf(`if [ $1 = nvlink ]; then cat '%s/links'; else cat '%[1]s/log'; fi`, n.root))
		}
	}
	asRecorded := func(links string) string { return links }
	oneDown := func(links string) string { return strings.Replace(links, "25 GB/s", "<inactive>", 1) }
	runScenarios(t, "gpu", []scenario{
		{"all up", board(true, "a100x8.nvlink.txt", asRecorded), want("ok: 2 x X")},
		{"under MIG", board(true, "h100-mig-590.nvlink.txt", asRecorded), want("ok: 2 x X")},
		{"without NVLink", board(false, "l40s-595.nvlink.txt", asRecorded), want("ok: 2 x X")},
		{"without a bridge", board(false, "rtx2080-610.nvlink.txt", asRecorded), want("ok: 2 x X")},
		{"one down", board(true, "a100x8.nvlink.txt", oneDown), want("failed, reboot: GPU 0: 11 of 12 NVLinks are active")},
		{"one down with no switch", board(false, "a100x8.nvlink.txt", oneDown),
			want("warning, inspect: GPU 0: 11 of 12 NVLinks are active")},
	})
}

func TestAMD(t *testing.T) {
	const dir = "/sys/bus/pci/devices/0000:c1:00.0/"
	mi300 := func(files ...string) func(*fakeNode) {
		return func(n *fakeNode) {
			n.addDevice("0000:c1:00.0", "0x1002", "0x120000", "0x74a1", "amdgpu")
			n.write(dir+"product_name", "MI300X\n")
			n.write(dir+"ras/gfx_err_count", "ue: 0\nce: 12\n")
			for i := 0; i < len(files); i += 2 {
				n.write(dir+files[i], files[i+1])
			}
		}
	}
	runScenarios(t, "gpu", []scenario{
		{"a retired page", mi300("ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R\n"), want("ok: 1 x MI300X")},
		{"uncorrected errors", mi300("ras/umc_err_count", "ue: 2\nce: 0\n"),
			want("failed, reboot: GPU 0000:c1:00: 2 uncorrected errors in umc")},
		{"a page that stays", mi300("ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : F\n"),
			want("failed, inspect: GPU 0000:c1:00: a bad page of its memory could not be retired")},
		{"partitions", func(n *fakeNode) {
			mi300("current_compute_partition", "CPX\n")(n)
			n.expects(check.Expected{GRES: "gpu:8"})
		}, want("ok: 1 x MI300X")},
		{"no driver", func(n *fakeNode) { n.addDevice("0000:c1:00.0", "0x1002", "0x038000", "0x738c", "") },
			want("failed, reboot: GPU 0000:c1:00: it is on the bus, and not in the driver amdgpu")},
		{"a consumer card", func(n *fakeNode) { n.addDevice("0000:c1:00.0", "0x1002", "0x030000", "0x744c", "amdgpu") },
			want("ok: 1 x AMD 0x744c")},
	})
}
