package check_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A journalExport is entries in the form from which systemd-journal-remote makes a real journal.
type journalExport struct {
	bytes.Buffer
	count int
}

func (j *journalExport) add(boot string, age time.Duration, program, message string) {
	j.count++
	fmt.Fprintf(j, "__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n", time.Now().Add(-age).UnixMicro(), j.count)
	fmt.Fprintf(j, "_BOOT_ID=%s\nSYSLOG_IDENTIFIER=%s\n", boot, program)
	if program == "kernel" {
		j.WriteString("_TRANSPORT=kernel\n")
	} else {
		fmt.Fprintf(j, "_SYSTEMD_UNIT=%s.service\n_PID=77\n", program)
	}
	j.WriteString("MESSAGE\n")
	j.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(message))))
	j.WriteString(message + "\n\n")
}

// install makes the entries the journal of the lab's hosts, with the given mode.
func (j *journalExport) install(t *testing.T, mode os.FileMode) {
	const path = "/var/log/journal/system.journal"
	require.NoError(t, os.RemoveAll("/var/log/journal"))
	require.NoError(t, os.Mkdir("/var/log/journal", 0o755))
	convert := exec.CommandContext(t.Context(), "/lib/systemd/systemd-journal-remote", "--output="+path, "-")
	convert.Stdin = bytes.NewReader(j.Bytes())
	said, err := convert.CombinedOutput()
	require.NoError(t, err, "%s", said)
	require.NoError(t, os.Chmod(path, mode))
}

// mountInLab mounts something that only the lab's own namespace sees.
func mountInLab(t *testing.T, args ...string) {
	said, err := exec.CommandContext(t.Context(), "mount", args...).CombinedOutput()
	require.NoError(t, err, "%s", said)
}

func TestLabLogs(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	lab.Require(t, "journalctl", "/lib/systemd/systemd-journal-remote")
	mountInLab(t, "-t", "tmpfs", "-o", "size=64m,mode=755", "tmpfs", "/var/log")
	if _, err := os.Stat("/run/log"); err == nil {
		mountInLab(t, "-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", "/run/log")
	}
	require.NoError(t, os.WriteFile(lab.Path("dmesg"), []byte("#!/bin/sh\necho 'Operation not permitted' >&2; exit 1\n"), 0o755))
	dmesg, err := exec.LookPath("dmesg")
	require.NoError(t, err)
	mountInLab(t, "--bind", lab.Path("dmesg"), dmesg)

	site, err := cluster.Open(t.Context(), cluster.Options{Env: os.Environ(), KeepConnections: true})
	require.NoError(t, err)
	defer func() { assert.NoError(t, site.Close()) }()
	checker, err := site.Checker(cluster.Access{})
	require.NoError(t, err)
	read := func(query check.LogQuery) (check.Log, error) {
		results, _ := checker.Logs(t.Context(), nodeset.MustParse("exe0001"), query) // the node's own error is returned
		require.Len(t, results, 1)
		return results[0].Value, results[0].Err
	}
	messages := func(t *testing.T, query check.LogQuery) (texts []string) {
		log, err := read(query)
		require.NoError(t, err)
		for _, e := range log.Entries {
			texts = append(texts, e.Message)
		}
		return texts
	}

	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	require.NoError(t, err)
	boot := strings.ReplaceAll(strings.TrimSpace(string(bootID)), "-", "")
	const hostile = "$(touch pwned); `touch pwned` '\"\n#end\n\x1b[2J\xff"
	var journal journalExport
	journal.add(strings.Repeat("1", 32), 5*time.Hour, "kernel", "panic")
	journal.add(boot, 4*time.Hour, "kernel", "NVRM: Xid 79")
	journal.add(boot, 3*time.Hour, "slurmd", "started")
	journal.add(boot, 2*time.Hour, "munge", hostile)
	journal.add(boot, 90*time.Minute, "sshd", strings.Repeat("x", 100_000))
	journal.add(boot, time.Hour, "kernel", "link down")
	journal.install(t, 0o644)

	t.Run("journal", func(t *testing.T) {
		all := messages(t, check.LogQuery{})
		require.Len(t, all, 5)
		assert.Equal(t, []string{"NVRM: Xid 79", "started", hostile, strings.Repeat("x", 4096) + "…", "link down"}, all)
		assert.Equal(t, []string{"NVRM: Xid 79", "link down"}, messages(t, check.LogQuery{Kernel: true}))
		both := check.LogQuery{Kernel: true, Units: []string{"slurmd", "slurm*"}}
		assert.Equal(t, []string{"NVRM: Xid 79", "started", "link down"}, messages(t, both))
		assert.Equal(t, []string{"panic"}, messages(t, check.LogQuery{PreviousBoot: true}))
		assert.Equal(t, []string{"link down"}, messages(t, check.LogQuery{Since: time.Now().Add(-80 * time.Minute)}))
		overBoots := check.LogQuery{Kernel: true, Since: time.Now().Add(-6 * time.Hour)}
		assert.Equal(t, []string{"panic", "NVRM: Xid 79", "link down"}, messages(t, overBoots))
		assert.Empty(t, messages(t, check.LogQuery{Since: time.Now()}))
	})
	t.Run("the pattern comes before the limit", func(t *testing.T) {
		assert.Equal(t, []string{"NVRM: Xid 79"}, messages(t, check.LogQuery{Pattern: `^nvrm: xid \d+$`, Limit: 1}))
		assert.Empty(t, messages(t, check.LogQuery{Pattern: "XID"}))
		log, err := read(check.LogQuery{Limit: 1})
		require.NoError(t, err)
		assert.True(t, log.Cut)
		assert.Equal(t, "link down", log.Entries[0].Message)
	})
	t.Run("text stays text", func(t *testing.T) {
		units := []string{"$(touch pwned)", "--vacuum-size=1", "a'; touch pwned; '"}
		log, err := read(check.LogQuery{Units: units})
		require.NoError(t, err)
		assert.Equal(t, units, log.SilentUnits)
		assert.Equal(t, []string{hostile}, messages(t, check.LogQuery{Pattern: "; `touch pwned` '\""}))
		assert.NoFileExists(t, lab.Path("home", "pwned"))
	})
	t.Run("no earlier boot", func(t *testing.T) {
		var single journalExport
		single.add(boot, time.Hour, "kernel", "only")
		single.install(t, 0o644)
		_, err := read(check.LogQuery{PreviousBoot: true})
		assert.ErrorContains(t, err, "keeps no log of its previous boot")
	})
	t.Run("denied", func(t *testing.T) {
		journal.install(t, 0o640)
		// The account's own journal makes journalctl succeed with a part of the log.
		own, err := os.ReadFile("/var/log/journal/system.journal")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile("/var/log/journal/user-4242.journal", own, 0o644))
		for _, query := range []check.LogQuery{{}, {Kernel: true}, {Units: []string{"slurmd"}}, {PreviousBoot: true}} {
			_, err := read(query)
			assert.ErrorIs(t, err, check.ErrLogDenied, "%+v", query)
		}
	})
	t.Run("no journal", func(t *testing.T) {
		require.NoError(t, os.RemoveAll("/var/log/journal"))
		_, err := read(check.LogQuery{})
		require.ErrorContains(t, err, "it has no journal, no /var/log/syslog")
		_, err = read(check.LogQuery{Kernel: true})
		require.ErrorIs(t, err, check.ErrLogDenied)

		now := time.Now().Format(time.Stamp)
		lines := now + " exe0001 slurmd[7]: from the file\n" + now + " exe0001 cron[8]: other\n"
		require.NoError(t, os.WriteFile("/var/log/messages", []byte(lines), 0o600))
		_, err = read(check.LogQuery{})
		require.ErrorIs(t, err, check.ErrLogDenied)

		require.NoError(t, os.Chmod("/var/log/messages", 0o644))
		require.NoError(t, os.WriteFile(lab.Path("dmesg"), []byte("#!/bin/sh\necho '[    1.000000] from the ring'\n"), 0o755))
		both := check.LogQuery{Kernel: true, Units: []string{"slurmd.service"}}
		assert.Equal(t, []string{"from the ring", "from the file"}, messages(t, both))
	})
}
