package check_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
)

func (n *fakeNode) facts(request check.FactRequest, own ...check.Fact) fanout.Result[check.Facts] {
	results, err := n.client(own...).Facts(n.t.Context(), oneNode, request)
	require.NoError(n.t, err)
	return results[0]
}

func TestBuiltInFacts(t *testing.T) {
	n := newNode(t)
	n.prints("uname", "6.1.0\n", 0)
	n.write("/proc/cmdline", "root=UUID=12-ab ro ip=192.0.2.7::x BOOTIF=01-aa rd.iscsi.password=s3 mitigations=off\n")
	n.write("/proc/meminfo", "MemTotal: 263842000 kB\n")
	n.write("/proc/cpuinfo", "processor\t: 0\ncpu family\t: 6\nmodel name\t: A  CPU\nmicrocode\t: 0x2\n\n"+
		"processor\t: 1\nmicrocode\t: 0x1\n")
	n.write("/etc/os-release", "NAME=x\nPRETTY_NAME=\"Some Linux 9\"\n")
	n.write("/sys/class/dmi/id/bios_version", "1.2\n")
	n.write("/sys/class/infiniband/mlx5_0/fw_ver", "20.1\n")
	n.write("/sys/class/infiniband/mlx5_1/fw_ver", "20.1\n")
	n.prints("nvidia-smi", nvidiaLog("<vbios_version>96.1</vbios_version>", "<vbios_version>96.2</vbios_version>"), 0)
	n.prints("slurmd", "slurm-wlm 22.05.8\n", 0)
	n.prints("rpm", "error: rpmdb open failed\n", 1)

	facts := n.facts(check.FactRequest{}).Value
	assert.Equal(t, map[string]string{
		"bios":           "1.2",
		"cpu.count":      "2",
		"cpu.microcode":  "0x1, 0x2",
		"cpu.model":      "A CPU",
		"gpu.count":      "2",
		"gpu.driver":     "580.1",
		"gpu.model":      "X",
		"gpu.vbios":      "96.1, 96.2",
		"hca.firmware":   "20.1",
		"kernel":         "6.1.0",
		"kernel.cmdline": "root=UUID=* ro ip=* BOOTIF=* rd.iscsi.password=* mitigations=off",
		"memory":         "252 GiB",
		"os":             "Some Linux 9",
		"slurmd":         "22.05.8",
	}, facts.Values)
	assert.Equal(t, map[string]string{"packages": "error: rpmdb open failed"}, facts.Unknown)

	n.install("rpm", "echo >'"+n.root+"/asked'")
	n.prints("nvidia-smi", "Failed to initialize NVML: Driver/library version mismatch\n", 18)
	facts = n.facts(check.FactRequest{Pattern: "GPU.D*"}).Value
	assert.Empty(t, facts.Values)
	const reason = "nvidia-smi: Failed to initialize NVML: Driver/library version mismatch"
	assert.Equal(t, map[string]string{"gpu.driver": reason}, facts.Unknown)
	assert.NoFileExists(t, n.root+"/asked", "a script that the pattern does not need has run")
}

func TestOwnFacts(t *testing.T) {
	n := newNode(t)
	result := n.facts(check.FactRequest{Pattern: "own"},
		check.Fact{Name: "own.value", Script: "echo first; echo \" it's \"; echo a warning >&2"},
		check.Fact{Name: "own.none", Script: "true"},
		check.Fact{Name: "own.failed", Script: "echo half; echo no such file >&2; exit 1"},
		check.Fact{Name: "own.other", Script: "echo x", Nodes: func(context.Context) (nodeset.Set, error) { return nodeset.Set{}, nil }},
	)
	assert.Equal(t, map[string]string{"own.value": "it's"}, result.Value.Values)
	assert.Equal(t, map[string]string{"own.failed": "no such file"}, result.Value.Unknown)

	baseline := []check.Comparison{
		{Name: "own.none", Values: []check.Variant{{Value: "was", Nodes: oneNode}}},
		{Name: "own.failed", Values: []check.Variant{{Value: "was", Nodes: oneNode}}},
		{Name: "own.other", Values: []check.Variant{{Value: "was", Nodes: oneNode}}},
		{Name: "kernel", Values: []check.Variant{{Value: "was", Nodes: oneNode}}},
	}
	differences, unmatched := check.Differences(fanout.Results[check.Facts]{result}, baseline)
	assert.Equal(t, "[{own.none  was n1}]", fmt.Sprint(differences), "only what was looked for and is gone has vanished")
	assert.Equal(t, []string{"own.value"}, unmatched)
}

func TestPackages(t *testing.T) {
	request := check.FactRequest{Pattern: "pack", Packages: true}
	withRPM := func(name, list string) fanout.Result[check.Facts] {
		n := newNode(t)
		n.prints("rpm", list, 0)
		result := n.facts(request)
		result.Node = name
		return result
	}
	results := fanout.Results[check.Facts]{
		withRPM("a1", "kernel-5.1-2.el9.x86_64\nkernel-5.1-1.el9.x86_64\nopenssh-server-8.7-3.x86_64\ngpg-pubkey-ab-cd\n"),
		withRPM("a2", "openssh-server-8.7-3.x86_64\nkernel-5.1-1.el9.x86_64\nkernel-5.1-2.el9.x86_64\n"),
		withRPM("a3", "kernel-5.1-1.el9.x86_64\n"),
		withRPM("a4", "rpmdb is broken\n"),
	}
	comparisons := check.Compare(results)
	require.Len(t, comparisons, 3)
	assert.Equal(t, "{package.kernel [{5.1-1.el9.x86_64, 5.1-2.el9.x86_64 a[1-2]} {5.1-1.el9.x86_64 a3}]  []}", fmt.Sprint(comparisons[0]))
	assert.Equal(t, "{package.openssh-server [{8.7-3.x86_64 a[1-2]}] a3 []}", fmt.Sprint(comparisons[1]))
	assert.Equal(t, "a3", comparisons[2].Outliers().String(), "the order does not count, and an unknown node is no outlier")

	differences, _ := check.Differences(results[:1], check.Model(results[2], results[:1]))
	assert.Contains(t, fmt.Sprint(differences), "{package.openssh-server 8.7-3.x86_64  a1}")

	debian := newNode(t)
	debian.write("/var/lib/dpkg/status", "x")
	debian.prints("dpkg-query", "deb ii  libc6:amd64 2.36-9\ndeb rc  old 1\ndeb hi  held 1:2\n", 0)
	facts := debian.facts(request).Value
	assert.Contains(t, facts.Values["packages"], "(2 packages)")
	version, _ := facts.Package("libc6:amd64")
	assert.Equal(t, "2.36-9", version)
}
