package fanout_test

import (
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestLongLinesArriveWholeWithOrWithoutRoomOnDisk(t *testing.T) {
	linesOf := func(node string) []string {
		return []string{strings.Repeat(node, 100_000), "short", strings.Repeat(node, 50_000)}
	}
	runner := printing(func(node string) io.Reader {
		text := strings.Join(linesOf(node), "\n")
		return io.LimitReader(strings.NewReader(text), int64(len(text))) // which is copied in small writes
	})
	for _, dir := range []string{t.TempDir(), t.TempDir() + "/missing"} {
		t.Setenv("TMPDIR", dir)
		lines := map[string][]string{}
		onLine := func(node string, _ progress.Stream, line []byte) { lines[node] = append(lines[node], string(line)) }
		for _, r := range fanout.Exec(t.Context(), runner, ten, fanout.Job{OnLine: onLine}) {
			require.NoError(t, r.Err)
			assert.Equal(t, linesOf(r.Node), lines[r.Node])
		}
	}
}

func TestOnLongLineGetsTheLongLinesAlone(t *testing.T) {
	long := strings.Repeat("0123456789", 20_000)
	runner := printing(func(string) io.Reader { return io.LimitReader(strings.NewReader("a\n"+long+"\nb"), 1<<20) })
	var lines []string
	job := fanout.Job{
		OnLine: func(_ string, _ progress.Stream, line []byte) { lines = append(lines, string(line)) },
		OnLongLine: func(_ string, _ progress.Stream, line io.Reader) {
			text, err := io.ReadAll(line)
			assert.NoError(t, err)
			lines = append(lines, "long "+string(text))
		},
	}
	require.NoError(t, fanout.Exec(t.Context(), runner, nodeset.MustParse("n1"), job).Err())
	assert.Equal(t, []string{"a", "long " + long, "b"}, lines)
}

func TestUnfinishedLinesDoNotWaitInMemory(t *testing.T) {
	const lineSize = 4 << 20
	text := []byte(strings.Repeat("x", 32<<10))
	var printed sync.WaitGroup
	printed.Add(ten.Len())
	heapWhileWaiting := sync.OnceValue(heapInUse)
	waiting := runner(func(_ string, c transport.Command) (int, error) {
		for range lineSize / len(text) {
			_, err := c.Stdout.Write(text)
			assert.NoError(t, err)
		}
		printed.Done()
		printed.Wait()
		heapWhileWaiting()
		return 0, nil
	})
	job := fanout.Job{
		Options: fanout.Options{Limit: ten.Len()},
		OnLine:  func(_ string, _ progress.Stream, line []byte) { assert.Zero(t, len(line)-lineSize) },
	}
	before := heapInUse()
	require.NoError(t, fanout.Exec(t.Context(), waiting, ten, job).Err())
	assert.Less(t, heapWhileWaiting()-before, int64(lineSize))
}
