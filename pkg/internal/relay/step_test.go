package relay

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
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
	assert.Empty(t, s.said)
	s.onStderr([]byte("srun: error: n1: task 0: Killed"))
	assert.Equal(t, "srun: error: n1: task 0: Killed", s.said)
}
