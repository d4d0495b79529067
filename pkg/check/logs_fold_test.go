package check_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// foldMessages folds messages that come from one node each, and returns the text of each group.
func foldMessages(messages ...string) (texts []string) {
	var entries []check.LogEntry
	for i, message := range messages {
		entries = append(entries, check.LogEntry{Node: fmt.Sprint("exe", i+1), Time: time.Unix(int64(i), 0), Message: message})
	}
	for _, g := range check.FoldLogs(entries) {
		texts = append(texts, g.Message)
	}
	return texts
}

func TestFoldLogsMasksWhatVaries(t *testing.T) {
	t.Parallel()
	for want, messages := range map[string][]string{
		"NVRM: Xid (PCI:*): 79, pid=*, name=*, GPU has fallen off the bus.": {
			"NVRM: Xid (PCI:0000:91:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.",
			"NVRM: Xid (PCI:0000:cb:00): 79, pid=4711, name=python3, GPU has fallen off the bus.",
			"NVRM: Xid (PCI:0009:01:00): 79, pid=12, name=a b, GPU has fallen off the bus.",
		},
		"NVRM: Xid (*): 79, GPU has fallen off the bus.": {
			"NVRM: Xid (0000:01:00): 79, GPU has fallen off the bus.",
			"NVRM: Xid (PCI:0000:cb:00): 79, pid=4711, name=app, GPU has fallen off the bus.",
		},
		"mlx5_core * ib*: Link down": {"mlx5_core 0000:ab:00.0 ib0: Link down", "mlx5_core 0000:17:00.1 ib1: Link down"},
		"lease for * on * ends * * *": {
			"lease for aa:bb:cc:dd:ee:0f on exe1 ends Mon Mar 08:00:01",
			"lease for 02:00:00:00:00:01 on exe2 ends Tue Apr 09:10:11",
		},
		"page * of job 7 at *": {"page ffffffffffffffff of job 7 at 0xdead", "page 00000000ec717e66 of job 7 at 0x10"},
	} {
		assert.Equal(t, []string{want}, foldMessages(messages...))
	}
}

func TestFoldLogsKeepsDifferentEventsApart(t *testing.T) {
	t.Parallel()
	for _, messages := range [][]string{
		{"NVRM: Xid (PCI:0000:91:00): 13, Ch 1", "NVRM: Xid (PCI:0000:91:00): 31, Ch 1", "NVRM: SXid (PCI:0000:91:00): 31, Ch 1"},
		{"NVRM: Xid (PCI:0000:91:00): 149, NETIR Fatal XC0", "NVRM: Xid (PCI:0000:91:00): 149, NETIR Nonfatal XC0"},
		{"Main process exited, status=1", "Main process exited, status=137"},
		{"probe failed with error -12", "probe failed with error -5"},
		{"slurmd version 24.05.4 started", "slurmd version 23.11.1 started"},
		{"link is up", "link is down", "link is bad", "link is dead"},
	} {
		assert.Equal(t, messages, foldMessages(messages...))
	}
}

func TestFoldLogsOfRecordedXidsOnFortyNodes(t *testing.T) {
	t.Parallel()
	var entries []check.LogEntry
	for _, name := range []string{"xid119.log", "xid149-154.log", "xid45-hung-task.log", "xid79-sxid20034.log"} {
		recorded, err := os.ReadFile(lab.Data(t, "gpu/"+name))
		require.NoError(t, err)
		for line := range strings.Lines(string(recorded)) {
			_, message, _ := strings.Cut(strings.TrimSpace(line), "] ")
			for node := 1; node <= 40 && strings.Contains(message, " Xid "); node++ {
				vary := strings.NewReplacer(":00)", fmt.Sprintf(":%02x)", node), "pid=1", fmt.Sprint("pid=", node))
				at := time.Unix(int64(len(entries)), 0)
				entries = append(entries, check.LogEntry{Node: fmt.Sprint("exe", node), Time: at, Message: vary.Replace(message)})
			}
		}
	}
	var got []string
	for _, g := range check.FoldLogs(entries) {
		got = append(got, fmt.Sprintf("%v %d %s", g.Nodes, g.Count, g.Message))
	}
	assert.Equal(t, []string{
		"exe[1-40] 200 NVRM: Xid (PCI:*): 119, pid=*, name=*, Timeout after 6s of waiting for RPC response from GPU4 GSP! " +
			"Expected function * (*) (* *).",
		"exe[1-40] 40 NVRM: Xid (PCI:*): 154, GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)",
		"exe[1-40] 200 NVRM: Xid (PCI:*): 149, NETIR_LINK_EVT  Fatal   XC0 i0 Link * " +
			"(* 0x00000000 0x00000000 0x00000000 0x00000000 0x00000000)",
		"exe[1-40] 120 NVRM: Xid (PCI:*): 154, GPU recovery action changed from 0x4 (Drain and Reset) to 0x1 (GPU Reset Required)",
		"exe[1-40] 40 NVRM: Xid (PCI:*): 45, pid=*, name=app, Ch 0000000f",
		"exe[1-40] 40 NVRM: Xid (PCI:*): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.",
	}, got)
}

func FuzzFoldLogs(f *testing.F) {
	f.Add("NVRM: Xid (PCI:0000:91:00): 79, pid=1, x", "Xid (, ): 79, , ")
	f.Fuzz(func(t *testing.T, a, b string) {
		assert.Equal(t, []string{a}, foldMessages(a), "a single message stays as it is")
		assert.NotEmpty(t, foldMessages(a, b, a))
	})
}
