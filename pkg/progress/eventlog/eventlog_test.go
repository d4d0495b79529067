package eventlog_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/progress/eventlog"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

// everyKey reports events that use each key of the format.
func everyKey(ctx context.Context) {
	ctx, command := progress.Start(ctx, progress.Info{Kind: progress.Command, Name: "bmc power on"})
	progress.Suspend(ctx)()
	ctx, step := progress.Start(ctx, progress.Info{
		Kind:    progress.Step,
		Name:    "power on",
		Total:   2,
		Limit:   8,
		Timeout: 1500 * time.Millisecond,
	})
	inBatch, batch := progress.Start(ctx, progress.Info{Kind: progress.Batch, Name: "batch", Total: 1, Batch: 1, Batches: 2})
	onNode, target := progress.Queue(inBatch, progress.Info{Kind: progress.Target, Name: "exe1", Node: "exe1"})
	target.Run()
	target.Update("waiting for the BMC")
	target.Count(512, 2048)
	target.Print(progress.Stderr, "hunter2")
	_, call := progress.Start(onNode, progress.Info{
		Kind:   progress.Call,
		Name:   "redfish",
		Host:   "exe1-bmc",
		Method: "GET",
		Path:   "/redfish/v1",
	})
	call.SetHTTPStatus(401)
	call.End(fault.Mark(fault.Errorf(fault.Unreachable, "401 Unauthorized"), fault.ErrAuth))
	target.SetExit(0)
	target.End(nil)
	batch.End(nil)
	_, wait := progress.Start(ctx, progress.Info{Kind: progress.Wait, Name: "pause", Timeout: 5 * time.Second})
	wait.End(context.Canceled)
	_, target = progress.Queue(ctx, progress.Info{Kind: progress.Target, Name: "exe2", Node: "exe2"})
	target.End(fault.ErrNotTried)
	step.End(nil)
	_, call = progress.Start(ctx, progress.Info{Kind: progress.Call, Name: "sinfo", Host: "ctl1", Role: "slurm"})
	call.SetExit(1)
	err := &transport.ExitError{Program: "sinfo", Host: "ctl1", Exit: 1, Said: "hunter2"}
	call.End(err)
	command.End(fmt.Errorf("read the nodes: %w", err))
}

// numbered replaces times, and numbers the random ids in the order of their first use.
func numbered(log string) string {
	ids := map[string]string{}
	log = regexp.MustCompile(`"[0-9a-f]{16}"`).ReplaceAllStringFunc(log, func(id string) string {
		if ids[id] == "" {
			ids[id] = fmt.Sprintf(`"%016x"`, len(ids)+1)
		}
		return ids[id]
	})
	return regexp.MustCompile(`"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z"`).ReplaceAllString(log, `"2026-01-02T03:04:05.000000000Z"`)
}

// Programs read this format: a difference from the sample needs a new version.
func TestVersion1(t *testing.T) {
	var out bytes.Buffer
	log := eventlog.New(&out, eventlog.Options{Trace: eventlog.JoinTrace(traceparent, "ci=42"), Version: "v1.0.0"})
	everyKey(progress.With(t.Context(), log.Listen))
	require.NoError(t, log.Close())

	sample, err := os.ReadFile("testdata/v1.jsonl")
	require.NoError(t, err)
	assert.Equal(t, string(sample), numbered(out.String()))
	assert.NotContains(t, out.String(), "hunter2")
	for key := range strings.FieldsSeq(`v type run trace version parent traceFlags traceState seq time span kind name message
		state node host role total limit batch timeout method path httpStatus exit stream status class err`) {
		assert.Contains(t, out.String(), `"`+key+`":`)
	}
}

func TestRunsShareAFile(t *testing.T) {
	const runs, events = 4, 2000
	path := filepath.Join(t.TempDir(), "log")
	var all sync.WaitGroup
	for range runs {
		all.Go(func() {
			log, err := eventlog.Open(path, eventlog.Options{})
			if assert.NoError(t, err) {
				for i := range events {
					log.Listen(progress.Event{Type: progress.Updated, Span: 1, Message: strings.Repeat("x", i%500)})
				}
				assert.NoError(t, log.Close())
			}
		})
	}
	all.Wait()

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	next := map[string]int{}
	for line := range bytes.Lines(text) {
		var r struct {
			Run string
			Seq int
		}
		require.NoError(t, json.Unmarshal(line, &r), "%s", line)
		require.Equal(t, next[r.Run], r.Seq)
		next[r.Run]++
	}
	assert.Len(t, next, runs)
	assert.Equal(t, runs*(events+1), bytes.Count(text, []byte("\n")))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestARunThatWasCutOffDoesNotSpoilTheNext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte(`{"v":1,"ru`), 0o600))
	log, err := eventlog.Open(path, eventlog.Options{})
	require.NoError(t, err)
	require.NoError(t, log.Close())
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Regexp(t, `^\{"v":1,"ru\n\{"v":1,"type":"trace","run":"[0-9a-f]{16}","trace":"[0-9a-f]{32}"\}\n$`, string(text))
}

func TestUnusablePaths(t *testing.T) {
	dir := t.TempDir()
	unread := filepath.Join(dir, "fifo")
	require.NoError(t, syscall.Mkfifo(unread, 0o600))
	for _, path := range []string{dir, filepath.Join(dir, "missing", "log"), unread, "/dev/full"} {
		_, err := eventlog.Open(path, eventlog.Options{})
		assert.ErrorContains(t, err, path)
	}
}

func TestABlockedDestinationDoesNotHoldUpTheWork(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	defer reader.Close()
	log := eventlog.New(writer, eventlog.Options{})
	everyKey(progress.With(t.Context(), log.Listen))
	assert.ErrorContains(t, log.Close(), "could not keep up")
}

func TestAFailedWriteShowsInClose(t *testing.T) {
	reader, writer := io.Pipe()
	log := eventlog.New(writer, eventlog.Options{})
	_, err := reader.Read(make([]byte, 1024))
	require.NoError(t, err)
	full := errors.New("no space")
	reader.CloseWithError(full)
	everyKey(progress.With(t.Context(), log.Listen))
	assert.ErrorIs(t, log.Close(), full)
}

func TestJoinTrace(t *testing.T) {
	joined := eventlog.JoinTrace(" "+traceparent+"\n", "a=1,b=2")
	assert.Equal(t, traceparent, fmt.Sprintf("00-%v-%v-%02x", joined.ID, joined.Parent, joined.Flags))
	assert.Equal(t, "a=1,b=2", joined.State)
	assert.Equal(t, joined.ID, eventlog.JoinTrace("01"+traceparent[2:]+"-more", "").ID, "a later version")
	assert.Empty(t, eventlog.JoinTrace(traceparent, "a=\x1b").State)
	assert.Empty(t, eventlog.JoinTrace(traceparent, strings.Repeat("a", 513)).State)

	for _, bad := range []string{
		"", "junk", traceparent + "-more", traceparent[:54], strings.ToUpper(traceparent), "ff" + traceparent[2:],
		"00-00000000000000000000000000000000-b7ad6b7169203331-01", "00-0af7651916cd43dd8448eb211c80319c-0000000000000000-01",
	} {
		fresh := eventlog.JoinTrace(bad, "a=1")
		assert.Equal(t, eventlog.Trace{ID: fresh.ID}, fresh, bad)
		assert.NotContains(t, []progress.TraceID{{}, joined.ID}, fresh.ID, bad)
	}
}
