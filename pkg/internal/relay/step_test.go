package relay

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestABeatWithinALineLosesNoOutput(t *testing.T) {
	var stdout, stderr bytes.Buffer
	m := &member{stdout: &stdout, stderr: &stderr, ended: make(chan struct{})}
	s := newStep(&Relay{}, &group{members: map[string]*member{"n1": m}})
	out := &lines{each: s.onStdout}
	errOut := &lines{each: s.onStderr}
	_, _ = io.WriteString(out, "0: ready n1\n0: .\n0: aGV.\n")
	_, _ = io.WriteString(errOut, "0: b29wcw==\n")
	_, _ = io.WriteString(out, "0: .\n0: sbG8=\n0: IQ==.\n0: \n")
	assert.Equal(t, "hello!", stdout.String())
	assert.Equal(t, "oops", stderr.String())
}

func TestSrunsNoticeOnCPUBindingExplainsNoFailure(t *testing.T) {
	s := newStep(&Relay{}, &group{})
	s.onStderr([]byte("srun: cluster configuration lacks support for cpu binding"))
	assert.Empty(t, s.lastMessage)
	s.onStderr([]byte("srun: error: n1: task 0: Killed"))
	assert.Equal(t, "srun: error: n1: task 0: Killed", s.lastMessage)
}

func TestRootsProfileAddsNoHooksToTheStep(t *testing.T) {
	// This stand-in for srun prints the variables that it gets.
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "srun"), []byte("#!/bin/sh\nexec env\n"), 0o755))
	profile := []string{
		"PATH=" + dir + ":" + os.Getenv("PATH"),
		"SLURM_CONF=/site/slurm.conf",
		"SLURM_PROLOG=/hook",
		"SLURM_EPILOG=/hook",
		"SLURM_TASK_PROLOG=/hook",
		"SLURM_TASK_EPILOG=/hook",
		"SLURM_JOB_ID=41",
		"SLURM_JOBID=41",
	}
	for _, hasHooks := range []bool{false, true} {
		s := newStep(&Relay{HasHooks: hasHooks}, &group{members: map[string]*member{"n1": {}}})
		output, err := transport.Output(t.Context(), transport.Local{Env: profile}, transport.Target{}, "srun", s.command())
		require.NoError(t, err)

		environment := string(output)
		assert.Contains(t, environment, "SLURM_CONF=/site/slurm.conf\n")
		assert.NotContains(t, environment, "=/hook")
		assert.NotContains(t, environment, "ID=41\n", "a hook would clean up after that real job")
		assert.Equal(t, hasHooks, strings.Contains(environment, "SLURM_JOB_ID=42949"))
	}
}
