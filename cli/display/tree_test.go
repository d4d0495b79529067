package display

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

func TestTreeAtEachSize(t *testing.T) {
	s := newScene(t, Tree, io.Discard, plainUTF8)
	s.midway()
	assert.Equal(t, `
provision reinstall  51s
✓ check jobs  0.4s
⠼ power off   ━━━━━━━━━━━━──────────────────  199/480  4 failed  3 running  278 queued  1m10s left
  ✗ exe[0007-0008,0112]  dial tcp <address>: connection refused
  ✗ exe0040              401 Unauthorized
  ▸ exe0150  15s  POST /redfish/v1/Systems/1/Actions/ComputerSystem.Reset
  ▸ exe0201   1s  stopping slurmd
  ▸ exe0202   1s
  ✓ exe[0001-0006,0009-0039,0041-0111,0113-0149,0151-0200]`, s.picture(200, 50))
	assert.Equal(t, `
provision reinstall  51s
✓ check jobs  0.4s
⠼ power off   ━━━━───────  199/480  4 failed  3 running  278 queued  1m10s left
  ✗ exe[0007-0008,0112]  dial tcp <address>: connection refused
  ✗ exe0040              401 Unauthorized
  ▸ exe0150  15s  POST /redfish/v1/Systems/1/Actions/ComputerSystem.Reset
  ▸ exe0201   1s  stopping slurmd
  ✓ exe[0001-0006,0009-0039,0041-0111,0113-0149,0151-0200]`, s.picture(80, 24))
	assert.Equal(t, `
⠼ power off   199/480  4 failed
  ✗ exe[0007… (3)  dial tcp <address>:…
  ▸ exe0150  15s  POST /redfish/v1/Sys…`, s.picture(40, 9))
	assert.Equal(t, `
power off  199/480  4 failed  3 running  51s`, s.picture(80, 7))
	assert.Equal(t, `
power off 199/480 ✗4 ▸3 51s`, s.picture(30, 6))
}

func TestASCIIOutsideUTF8(t *testing.T) {
	s := newScene(t, Tree, io.Discard, environment{"LC_ALL": "C", "LANG": "en_US.UTF-8", "NO_COLOR": "1"})
	s.midway().node("exe0203").fail("défaut")
	assert.Equal(t, `
provision reinstall  51s
- power off   ###x.......  200/480  5 failed  3 running  277 queued  1m10s left
  x exe[0007-0008,0112]  dial tcp <address>: connection refused
  x exe0040              401 Unauthorized
  x exe0203              d\u00e9faut
  > exe0150  15s  POST /redfish/v1/Systems/1/Actions/ComputerSystem.Reset
  > exe0201   1s  stopping slurmd
  + exe[0001-0006,0009-0039,0041-0111,0113-0149,0151-0200]`, s.picture(80, 24))
}

func TestColour(t *testing.T) {
	s := newScene(t, Tree, io.Discard, environment{"LANG": "C.utf8"})
	s.midway()
	assert.Contains(t, s.picture(80, 24), "\x1b[31m4 failed\x1b[m")
}

func TestFramesKeepToTheirRoom(t *testing.T) {
	for _, env := range []environment{plainUTF8, {"NO_COLOR": "1"}} {
		s := newScene(t, Tree, io.Discard, env)
		hostile := "節点👩‍🔬\x1b[2J\r\n\u202e\xff" + strings.Repeat("幅", 400)
		step := s.midway().step(hostile, 1_000_000, 0)
		step.node(hostile).fail(hostile)
		step.node("節点1").emit(progress.Event{Type: progress.Printed, Line: hostile})
		for columns := 1; columns < 130; columns++ {
			for _, rows := range []int{2, 7, 8, 24, 60} {
				lines := strings.Split(s.picture(columns, rows), "\n")[1:]
				require.LessOrEqual(t, len(lines), max(rows/3, 1))
				for _, l := range lines {
					require.Less(t, term.Width(l), columns, l)
					require.Equal(t, term.Escape(l), l)
				}
			}
		}
	}
}

func TestAPauseCountsDown(t *testing.T) {
	s := newScene(t, Tree, io.Discard, plainUTF8)
	step := s.command.step("power on", 3, 8)
	batch := step.start(progress.Info{Kind: progress.Batch, Total: 1, Batch: 1, Batches: 3})
	node := batch.node("exe1")
	s.pass(2)
	node.end()
	batch.end()
	step.start(progress.Info{Kind: progress.Wait, Name: "pause", Timeout: 30 * time.Second})
	s.pass(0.5)
	assert.Contains(t, s.picture(80, 24), "pause before batch 2/3, 30s left")
	s.pass(17.5)
	assert.Contains(t, s.picture(80, 24), "pause before batch 2/3, 12s left")
	assert.Contains(t, s.picture(80, 24), "2 queued  46s left", "the rest of this pause, another, and two nodes")
	assert.Equal(t, "\npower on  1/3  pause 12s  20s", s.picture(30, 6))
}

func TestTransfersShowBytes(t *testing.T) {
	s := newScene(t, Tree, io.Discard, plainUTF8)
	step := s.command.step("upload", 2, 8)
	first := step.node("exe1")
	second := step.node("exe2")
	s.pass(10)
	first.emit(progress.Event{Type: progress.Updated, Bytes: 50 << 20, Size: 100 << 20})
	second.start(progress.Info{Kind: progress.Call, Name: "sftp"}).emit(progress.Event{
		Type:  progress.Updated,
		Bytes: 25 << 20,
		Size:  100 << 20,
	})
	assert.Equal(t, `
provision reinstall  10s  75.0 MiB  7.5 MiB/s
⠋ upload  ━━━━━━━──────────────  0/2  2 running  30s left
  ▸ exe1  10s   50%  50.0 MiB of 100.0 MiB
  ▸ exe2  10s   25%  25.0 MiB of 100.0 MiB  sftp`, s.picture(80, 24))
}

func TestWorkInsideATargetIsNotCountedAgain(t *testing.T) {
	s := newScene(t, Tree, io.Discard, plainUTF8)
	inner := s.command.step("reinstall", 1, 1).node("exe1").step("resolve", 1, 1)
	inner.node("exe1-bmc").fail("no such host")
	assert.NotContains(t, s.picture(80, 24), "failed")
	assert.Equal(t, tally{}, s.model.nodes())
}

func TestCallsOutsideAStepShow(t *testing.T) {
	s := newScene(t, Tree, io.Discard, plainUTF8)
	call := s.command.start(progress.Info{Kind: progress.Call, Name: "sinfo", Host: "ctl1", Role: "slurm"})
	s.pass(3)
	assert.Equal(t, "\nprovision reinstall  3s\n  ▸ slurm  3s  sinfo", s.picture(80, 24))
	call.end()
	assert.Equal(t, "\nprovision reinstall  3s", s.picture(80, 24))
}

func TestFailuresOfOneCauseAreOneSet(t *testing.T) {
	var f failures
	for i := range 3 {
		node := fmt.Sprint("n", i)
		err := fmt.Errorf("%s: GET https://bmc-%[1]s.mgmt: dial [fd00::%d]:443: %[1]s is down, not an0n1", node, i)
		f.add(node, "bmc-"+node+".mgmt", err, "")
	}
	require.Len(t, f.causes, 1)
	assert.Equal(t, "GET https://<host>: dial <address>: <node> is down, not an0n1", f.causes[0].text)
	assert.Equal(t, "n[0-2]", f.causes[0].nodes.String())

	for i := range 1000 {
		f.add(fmt.Sprint("m", i), "", fmt.Errorf("error %d", i), "")
	}
	assert.Len(t, f.causes, maxCauses+1)
	assert.Equal(t, otherCauses, f.causes[0].text)
}

func TestAFailureShowsWhatAllItsNodesSaid(t *testing.T) {
	s := newScene(t, Tree, io.Discard, plainUTF8)
	step := s.command.step("exec", 9, 9)
	fail := func(node, said string) {
		step.node(node).emit(progress.Event{Type: progress.Printed, Stream: progress.Stderr, Line: said}).fail("exit 1")
	}
	fail("exe1", "no space left")
	fail("exe2", "no space left")
	assert.Regexp(t, `exe\[1-2\]  exit 1: no space left$`, s.picture(80, 24))
	fail("exe3", "no such file")
	assert.Regexp(t, `exe\[1-3\]  exit 1$`, s.picture(80, 24))
}

func TestFoldingCatchesUp(t *testing.T) {
	var f folded
	names := []string{}
	random := rand.New(rand.NewPCG(1, 2))
	for name := range nodeset.MustParse("x[1000-1049]c[0-7]s[0-7]b[0-1]").All() {
		names = append(names, name)
	}
	folds := 0
	for i, n := range random.Perm(len(names)) {
		f.add(names[n])
		if i%10 == 0 && f.String() != "" && len(f.fresh) == 0 {
			folds++
		}
	}
	assert.Less(t, folds, 100, "of 640 frames: a ragged set is folded seldom")
	for range 100 {
		_ = f.String()
	}
	assert.Equal(t, "x[1000-1049]c[0-7]s[0-7]b[0-1]", f.String())
}

func TestPlainLines(t *testing.T) {
	var out strings.Builder
	s := newScene(t, Plain, &out, environment{"LANG": "C.UTF-8"})
	step := s.midway()
	step.node("exe0203").fail("\x1b[31mred\n")
	s.pass(8)
	fmt.Fprint(s.Stderr(), "half a ")
	s.pass(1)
	fmt.Fprintln(s.Stderr(), "note")
	step.fail("5 failed")
	s.command.fail("5 failed")
	s.Close()
	assert.Equal(t, `
[    0s] check jobs: started
[    0s] check jobs: done in 0.4s
[    0s] power off: started on 480 hosts
[    2s] power off: exe0007 failed: dial tcp 10.0.0.7:443: connection refused
[    2s] power off: exe0008 failed: dial tcp 10.0.0.8:443: connection refused
[   10s] power off: exe0040 failed: 401 Unauthorized
[   28s] power off: exe0112 failed: dial tcp 10.0.0.112:443: connection refused
[   51s] power off: 199/480, 4 failed, 3 running, 278 queued, 1m10s left
[   51s] power off: exe0203 failed: \x1b[31mred\n
half a note
[ 1m00s] power off: 200/480, 5 failed, 3 running, 277 queued, 1m09s left
[ 1m00s] power off: failed in 1m00s: 195 ok, 5 failed
clusterctl: provision reinstall: failed in 1m00s: 195 ok, 5 failed
`, "\n"+out.String())
}

func TestSummaryCountsEachNodeOnceAtItsWorst(t *testing.T) {
	var out strings.Builder
	s := newScene(t, Plain, &out, plainUTF8)
	first := s.command.step("first", 4, 4)
	second := s.command.step("second", 4, 4)
	first.node("a").end()
	first.node("b").fail("no")
	first.node("c").end()
	first.node("d").end()
	second.node("a").end()
	second.node("b").end()
	second.node("c").endAs(progress.Canceled, context.Canceled)
	second.node("d").endAs(progress.Skipped, nil)
	s.pass(1083)
	s.command.endAs(progress.Canceled, context.Canceled)
	s.Close()
	assert.Regexp(t, "\nclusterctl: provision reinstall: canceled in 18m03s: 1 ok, 1 failed, 1 canceled, 1 not tried\n$", out.String())
}

func TestTheCounterHasAStepsOwnCountsWhereTheyFit(t *testing.T) {
	s := newScene(t, Counter, io.Discard, plainUTF8)
	step := s.command.step("run k7qm2xfa", 9, 1)
	step.node("exe1")
	step.emit(progress.Event{Type: progress.Updated, Message: "2 waiting for jobs, 1 out, 0 back, 0 failed"})
	s.pass(3)
	assert.Equal(t, "\nrun k7qm2xfa  0/9  2 waiting for jobs, 1 out, 0 back, 0 failed  3s", s.picture(80, 24))
	assert.Equal(t, "\nrun k7q… 0/9 2 waiting for jobs, 1 out, 0 back, 0 failed 3s", s.picture(60, 24))
	assert.Equal(t, "\nrun k7qm2xfa  0/9  1 running  3s", s.picture(40, 24))
}
