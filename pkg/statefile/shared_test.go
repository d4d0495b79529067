package statefile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func newTestShared(t *testing.T) *Shared { return NewShared(lab.TeamDir(t), time.Minute).Sub("kind") }

func TestSharedModesIgnoreTheUmask(t *testing.T) {
	for _, umask := range []int{0, 0o077} {
		s := newTestShared(t)
		old := syscall.Umask(umask)
		assert.NoError(t, s.Append(t.Context(), []byte("a")))
		assert.NoError(t, s.Create(t.Context(), "created", nil))
		assert.NoError(t, s.Replace(t.Context(), "replaced", nil))
		log, err := s.CreateLog(t.Context(), "log", nil)
		syscall.Umask(old)
		require.NoError(t, err)
		require.NoError(t, log.Close())

		entries, err := os.ReadDir(s.Path())
		require.NoError(t, err)
		assert.Len(t, entries, 4, "no temporary file stays")
		for _, entry := range entries {
			info, err := entry.Info()
			require.NoError(t, err)
			assert.Equal(t, fs.FileMode(0o640), info.Mode(), entry.Name())
		}
		info, err := os.Stat(s.Path())
		require.NoError(t, err)
		assert.Equal(t, fs.ModeDir|fs.ModeSetgid|0o770, info.Mode())
	}
}

func TestSharedFollowsNoLink(t *testing.T) {
	ctx := t.Context()
	outside := filepath.Join(t.TempDir(), "outside")
	require.NoError(t, os.WriteFile(outside, []byte("untouched"), 0o600))
	s := newTestShared(t)
	require.NoError(t, os.Symlink(filepath.Dir(outside), s.Path()))
	assert.ErrorContains(t, s.Append(ctx, []byte("a")), "is a link")
	_, _, err := s.Read(ctx, "outside")
	assert.ErrorContains(t, err, "is a link")

	s = newTestShared(t)
	require.NoError(t, os.Mkdir(s.Path(), 0o700))
	require.NoError(t, os.Symlink(outside, s.Path(writerName()+".jsonl")))
	require.NoError(t, os.Link(outside, s.Path(writerName()+".2.jsonl")))
	require.NoError(t, syscall.Mkfifo(s.Path(writerName()+".3.jsonl"), 0o600))
	require.NoError(t, s.Append(ctx, []byte("a")))
	data, _, err := s.Read(ctx, writerName()+".4.jsonl")
	require.NoError(t, err)
	assert.Equal(t, "a\n", string(data))
	_, _, err = s.Read(ctx, writerName()+".jsonl")
	assert.ErrorContains(t, err, "is a link")
	_, _, err = s.Read(ctx, writerName()+".3.jsonl")
	assert.ErrorContains(t, err, "not a regular file")
	assert.ErrorIs(t, s.Create(ctx, writerName()+".jsonl", nil), fs.ErrExist)
	assert.NoError(t, s.Replace(ctx, writerName()+".jsonl", []byte("new")))
	assert.ErrorIs(t, s.Replace(ctx, "../outside", nil), fs.ErrInvalid)
	assert.ErrorIs(t, s.Sub("..").Replace(ctx, "outside", nil), fs.ErrInvalid)

	data, err = os.ReadFile(outside)
	require.NoError(t, err)
	assert.Equal(t, "untouched", string(data))
}

func TestSharedDirectoriesThatCannotBeUsed(t *testing.T) {
	ctx := t.Context()
	s := newTestShared(t)
	files, err := s.List(ctx)
	require.NoError(t, err)
	assert.Empty(t, files)
	assert.ErrorIs(t, s.Remove(ctx, "a"), fs.ErrNotExist)
	assert.NoDirExists(t, s.Path())

	require.NoError(t, s.Create(ctx, "a", nil))
	for _, dir := range []string{s.Path(), s.top.path} {
		require.NoError(t, os.Chmod(dir, 0o777|fs.ModeSticky))
		_, err := s.List(ctx)
		assert.ErrorIs(t, err, ErrUnsafe)
		assert.Equal(t, fault.Usage, fault.Of(s.Append(ctx, nil)))
		require.NoError(t, os.Chmod(dir, 0o770))
	}

	require.NoError(t, os.RemoveAll(s.top.path))
	assert.ErrorIs(t, s.Append(ctx, nil), ErrMissing)
	_, _, err = s.Read(ctx, "a")
	assert.NotErrorIs(t, err, fs.ErrNotExist)
}

func TestABareMountPointIsMissing(t *testing.T) {
	ctx := t.Context()
	top := t.TempDir()
	s := NewShared(top, time.Minute).Sub("kind")
	for _, mode := range []fs.FileMode{0o755, 0o775, 0o755 | fs.ModeSetgid} {
		require.NoError(t, os.Chmod(top, mode))
		require.ErrorIs(t, s.Append(ctx, []byte("a")), ErrMissing, mode)
		_, err := s.List(ctx)
		require.ErrorIs(t, err, ErrMissing, mode)
		require.NoDirExists(t, s.Path())
	}

	require.NoError(t, os.Chmod(top, sharedDirMode))
	require.NoError(t, s.Append(ctx, []byte("a")))
	require.NoError(t, os.Chmod(top, 0o755))
	files, err := s.List(ctx)
	require.NoError(t, err)
	assert.Len(t, files, 1, "a directory with records is no bare mount point")
	files, err = NewShared(top, time.Minute).List(ctx)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestSharedWritersAtOnce(t *testing.T) {
	ctx := t.Context()
	s := newTestShared(t)
	var files, logs atomic.Int32
	var writers sync.WaitGroup
	for i := range 6 {
		writers.Go(func() {
			assert.NoError(t, s.Append(ctx, fmt.Append(nil, i)))
			if s.Create(ctx, "file", nil) == nil {
				files.Add(1)
			}
			log, err := s.CreateLog(ctx, "log", nil)
			if err != nil {
				assert.ErrorIs(t, err, fs.ErrExist)
				return
			}
			logs.Add(1)
			assert.NoError(t, log.Close())
		})
	}
	writers.Wait()
	assert.Equal(t, []int32{1, 1}, []int32{files.Load(), logs.Load()})
	read, err := s.ReadLog(ctx, writerName()+AppendSuffix)
	require.NoError(t, err)
	assert.Len(t, read.Lines, 6)
}

func TestSharedLog(t *testing.T) {
	s := newTestShared(t)
	log, err := s.CreateLog(t.Context(), "run", []byte("first"))
	require.NoError(t, err)
	require.NoError(t, log.Append([]byte("second"), []byte("third")))
	read, err := s.ReadLog(t.Context(), "run")
	require.NoError(t, err)
	assert.Equal(t, "[first second third] true", fmt.Sprintf("%s %t", read.Lines, read.Held))
	require.NoError(t, log.Close())
	read, err = s.ReadLog(t.Context(), "run")
	require.NoError(t, err)
	assert.False(t, read.Held)
}

func TestAHangIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := NewShared("/nfs", 0).top
		answer := make(chan int)
		discarded := make(chan int, 1)
		start := time.Now()
		_, err := await(t.Context(), top, func() (int, error) { return <-answer, nil }, func(n int) { discarded <- n })
		assert.EqualError(t, err, "/nfs does not answer within 5s")
		assert.ErrorIs(t, top.run(t.Context(), func() error { panic("tried again") }), ErrHung)
		assert.Equal(t, DefaultPatience, time.Since(start))

		answer <- 7
		synctest.Wait()
		assert.Equal(t, 7, <-discarded)
		assert.NoError(t, top.run(t.Context(), func() error { return nil }), "the server is back")
	})
}

func TestTheAuthorIsTheOwner(t *testing.T) {
	file := SharedFile{UID: 0}
	for stored, want := range map[string]string{
		"": "root", "admin": "root", "admin as root": "admin as root", "admin as other": "admin as root",
		"root as other": "root", "admin\r as root": "root",
	} {
		assert.Equal(t, want, file.Author(stored), "%q", stored)
	}
}
