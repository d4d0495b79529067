package secrets_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestPushRefusesAFileWithOtherHardLinks(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/key", []byte("old"), 0o600))
	require.NoError(t, os.Link(dir+"/key", dir+"/twin"))
	d := deliveryHere(t, nil, secrets.File{Content: secrets.New("new"), Path: dir + "/key", Mode: 0o600})
	_, err := d.Compare(t.Context(), "n1")
	assert.ErrorContains(t, err, "other hard links")
	_, err = d.Push(t.Context(), "n1")
	assert.ErrorContains(t, err, "other hard links")
	assertFile(t, dir+"/key", "old", 0o600)
}

func TestPushRemovesLeftoversAndNothingInUse(t *testing.T) {
	dir := t.TempDir()
	d := deliveryHere(t, nil, secrets.File{Content: secrets.New("new"), Path: dir + "/key", Mode: 0o600})
	endedProcess := exec.Command("true")
	require.NoError(t, endedProcess.Run())
	inUse := staging.NewName()
	defer staging.Release(inUse)
	ended := fmt.Sprintf(".clusterctl-%s-%d-ENDEDNOW", strings.Split(inUse, "-")[1], endedProcess.Process.Pid)
	const recent, old, unrelated = ".clusterctl-000000000000-1-RECENTLY", ".clusterctl-000000000000-1-LONGSINC", ".clusterctl-settings"
	for _, name := range []string{inUse, ended, recent, old, unrelated} {
		require.NoError(t, os.Mkdir(dir+"/"+name, 0o700))
		if name != recent {
			require.NoError(t, os.Chtimes(dir+"/"+name, time.Time{}, time.Now().Add(-48*time.Hour)))
		}
	}
	_, err := d.Compare(t.Context(), "n1")
	require.NoError(t, err)
	assert.Len(t, entries(t, dir), 5)
	_, err = d.Push(t.Context(), "n1")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{inUse, recent, unrelated, "key"}, entries(t, dir))
}

func TestPushKeepsTheOldFileIfTheNewCannotBeFlushed(t *testing.T) {
	dir := t.TempDir()
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(bin+"/sync", []byte("#!/bin/sh\necho 'quota exceeded'; exit 1\n"), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	require.NoError(t, os.WriteFile(dir+"/key", []byte("old"), 0o600))
	_, err := deliveryHere(t, nil, secrets.File{Content: secrets.New("new"), Path: dir + "/key", Mode: 0o600}).Push(t.Context(), "n1")
	assert.ErrorContains(t, err, "quota exceeded")
	assertFile(t, dir+"/key", "old", 0o600)
}

// slowNode shows progress a hundred times, that far apart, and then gives its verdict.
type slowNode time.Duration

func (gap slowNode) Run(ctx context.Context, _ transport.Target, c transport.Command) (int, error) {
	for range 100 {
		select {
		case <-time.After(time.Duration(gap)):
			fmt.Fprintln(c.Stdout)
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
	fmt.Fprintln(c.Stdout, "=changed")
	return 0, nil
}

func TestPushEndsWhenItStallsNotWhenItIsLong(t *testing.T) {
	d := deliveryHere(t, nil, secrets.File{Content: secrets.New("new"), Path: "/key"})
	synctest.Test(t, func(t *testing.T) {
		d.Runner = slowNode(time.Minute)
		_, err := d.Push(t.Context(), "n1")
		require.NoError(t, err)
		d.Runner = slowNode(time.Hour)
		_, err = d.Push(t.Context(), "n1")
		assert.ErrorContains(t, err, "stalled")
		assert.Equal(t, fault.Unreachable, fault.Of(err))
	})
}
