package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

type runner func(node string, c transport.Command) (int, error)

func (r runner) Run(_ context.Context, t transport.Target, c transport.Command) (int, error) {
	return r(t.Name, c)
}

func printing(output func(node string) io.Reader) runner {
	return func(node string, c transport.Command) (int, error) {
		_, err := io.Copy(c.Stdout, output(node))
		return 0, err
	}
}

// noise is the same for the same seed.
func noise(seed byte, size int64) io.Reader {
	return io.LimitReader(rand.NewChaCha8([32]byte{seed}), size)
}

func heapInUse() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestEndings(t *testing.T) {
	errs := map[string]error{
		"n3": fault.Mark(errors.New("slow"), fault.ErrTimeout), "n4": fault.Mark(fault.Errorf(fault.Unreachable, "silent"), fault.ErrTimeout),
		"n5": context.Canceled, "n6": errors.New("sudo refused"),
	}
	var got []string
	for _, r := range fanout.Exec(t.Context(), runner(func(node string, _ transport.Command) (int, error) {
		return map[string]int{"n2": 124}[node], errs[node]
	}), nodeset.MustParse("n[1-6]"), fanout.Job{}) {
		got = append(got, fmt.Sprint(fanout.EndingOf(r.Err), "/", r.Value.ExitCode))
	}
	assert.Equal(t, []string{"ok/0", "exit 124/124", "timed out/124", "unreachable/255", "interrupted/255", "failed/255"}, got)
}

func TestDedupIgnoresHowOutputWasCutUp(t *testing.T) {
	groups := fanout.Dedup(fanout.Exec(t.Context(), printing(func(node string) io.Reader {
		switch node {
		case "n0":
			return noise(1, 200_001)
		case "n1":
			return iotest.HalfReader(noise(1, 200_000))
		}
		return noise(1, 200_000)
	}), ten, fanout.Job{}))
	require.Len(t, groups, 2)
	assert.Equal(t, []string{"n[1-9]", "n0"}, []string{groups[0].Nodes.String(), groups[1].Nodes.String()})
}

func TestMemoryHasOneBudget(t *testing.T) {
	const size = 2 << 20
	for name, seed := range map[string]func(string) byte{
		"equal outputs are held once": func(string) byte { return 0 },
		"the rest spills":             func(node string) byte { return node[1] },
	} {
		t.Run(name, func(t *testing.T) {
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch)
			runner := printing(func(node string) io.Reader { return noise(seed(node), size) })
			before := heapInUse()
			results := fanout.Exec(t.Context(), runner, ten, fanout.Job{Memory: size})
			assert.Less(t, heapInUse()-before, int64(2*size))
			for _, r := range results {
				want, _ := io.ReadAll(noise(seed(r.Node), size))
				got, err := io.ReadAll(r.Value.Stdout.Reader())
				require.NoError(t, errors.Join(r.Err, err))
				assert.Equal(t, want, got)
			}
			left, _ := os.ReadDir(scratch)
			assert.Empty(t, left, "the file has no name")
		})
	}
}

func TestNoRoomToSpillFailsTheNode(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	results := fanout.Exec(t.Context(), printing(func(string) io.Reader { return noise(0, 100) }), ten, fanout.Job{Memory: 1})
	assert.ErrorContains(t, results[0].Err, "TMPDIR")
}

func TestLinesArriveWhole(t *testing.T) {
	lines := map[string][]string{}
	runner := printing(func(string) io.Reader { return iotest.OneByteReader(strings.NewReader("one\n\nno end")) })
	onLine := func(node string, _ progress.Stream, line []byte) { lines[node] = append(lines[node], string(line)) }
	results := fanout.Exec(t.Context(), runner, ten, fanout.Job{OnLine: onLine})
	for _, r := range results {
		assert.Equal(t, []string{"one", "", "no end"}, lines[r.Node])
		assert.Zero(t, r.Value.Stdout.Len())
	}
}

func TestAnEarlierRunsFilesDoNotPassForThisOnes(t *testing.T) {
	job := fanout.Job{Dir: t.TempDir(), Options: fanout.Options{Limit: 1, StopAfter: 1}}
	fanout.Exec(t.Context(), printing(func(string) io.Reader { return strings.NewReader("old") }), ten, job)
	fanout.Exec(t.Context(), runner(func(string, transport.Command) (int, error) { return 1, nil }), ten, job)
	for name, want := range map[string]string{"/n9/stdout": "", "/n9/status": "not tried\n"} {
		got, err := os.ReadFile(job.Dir + name)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
