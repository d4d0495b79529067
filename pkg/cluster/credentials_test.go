package cluster_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// openWithPassword has the credential "it", and $DIR in the environment.
func openWithPassword(t *testing.T, dir, source string, o cluster.Options) *cluster.Cluster {
	t.Helper()
	demo, err := clustertest.Start(clustertest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, demo.Close()) })
	workstation := filepath.Join(dir, "workstation.yaml")
	document := "apiVersion: clusterctl/v1alpha1\nkind: Workstation\nmetadata: {name: desk}\n" +
		"spec: {identities: [" + dir + "/key]}\n"
	require.NoError(t, os.WriteFile(workstation, []byte(document), 0o600))
	o.Paths = []string{demo.ConfigDir(), workstation}
	o.Set = []string{"credentials.it={username: admin, password: {" + source + "}}"}
	o.Env = []string{"PATH=" + os.Getenv("PATH"), "DIR=" + dir, "IT=s3 cret"}
	o.DryRun = true
	c, err := cluster.Open(t.Context(), o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func TestCredentialSources(t *testing.T) {
	dir := t.TempDir()
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, key.Recipient())
	require.NoError(t, err)
	_, err = w.Write([]byte("s3 cret\n"))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	files := map[string]string{
		"key":    key.String(),
		"sealed": sealed.String(),
		"plain":  "\ufeffs3 cret\r\nnotes\r\n",
		"empty":  "\n",
	}
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for source, problem := range map[string]string{
		"fromEnv: IT": "", "file: " + dir + "/plain": "", "ageFile: " + dir + "/sealed": "", "command: [printenv, IT]": "",
		"fromEnv: UNSET": "UNSET is not set", "file: " + dir + "/none": "no such file", "file: " + dir + "/empty": "empty password",
		"ageFile: " + dir + "/plain": "not an age file", "prompt: true": "no terminal", "command: [no-such-program]": "not found",
		`command: [sh, -c, 'echo $IT; echo locked $IT >&2; exit 4']`: "(exit status 4): locked [hidden]",
	} {
		user, password, err := openWithPassword(t, dir, source, cluster.Options{}).Credential(t.Context(), "it")
		if problem == "" {
			require.NoError(t, err, source)
			assert.Equal(t, "admin:s3 cret", user+":"+password.Reveal())
			continue
		}
		require.ErrorContains(t, err, problem)
		assert.Equal(t, fault.Usage, fault.Of(err), source)
		assert.NotContains(t, err.Error(), "s3 cret")
	}
}

func TestAPasswordFileAsPeopleSaveIt(t *testing.T) {
	dir := t.TempDir()
	passwordByText := map[string]string{
		"\r\n \r\npw\r\n":                "pw",
		"\xff\xfep\x00w\x00\r\x00\n\x00": "pw",
		"pw \n":                          "pw ",
		"\tpw":                           "\tpw",
	}
	for text, want := range passwordByText {
		require.NoError(t, os.WriteFile(dir+"/password", []byte(text), 0o600))
		var notes string
		c := openWithPassword(t, dir, "file: "+dir+"/password", cluster.Options{Note: func(note string) { notes += note }})
		_, password, err := c.Credential(t.Context(), "it")
		require.NoError(t, err)
		assert.Equal(t, want, password.Reveal())
		assert.Equal(t, want != "pw", strings.Contains(notes, "white space"), "%q: %s", text, notes)
	}
}

func TestCredentialIsAskedOnceUnlessCancelled(t *testing.T) {
	first, cancel := context.WithCancel(t.Context())
	asked := 0
	c := openWithPassword(t, t.TempDir(), "prompt: true", cluster.Options{Prompt: func(ctx context.Context, _ string) (secrets.Value, error) {
		asked++
		cancel()
		return secrets.Value{}, ctx.Err()
	}})
	_, _, err := c.Credential(first, "it")
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	var all sync.WaitGroup
	work := secrets.ShareFailures(t.Context())
	for range 20 {
		all.Go(func() {
			_, _, err := c.Credential(work, "it")
			assert.ErrorContains(t, err, "empty password")
		})
	}
	all.Wait()
	assert.Equal(t, 2, asked)
}

func TestCredentialProgramIsTerminatedOrNeverStarted(t *testing.T) {
	dir := t.TempDir()
	const source = `command: [sh, -c, 'trap "touch $DIR/ended; exit" TERM; touch $DIR/started; while :; do sleep 0.05; done']`
	_, _, err := openWithPassword(t, dir, source, cluster.Options{LoopbackOnly: true}).Credential(t.Context(), "it")
	assert.Equal(t, fault.Usage, fault.Of(err))
	assert.NoFileExists(t, dir+"/started")

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool {
			_, err := os.Stat(dir + "/started")
			return err == nil
		}, time.Minute, 5*time.Millisecond)
	}()
	_, _, err = openWithPassword(t, dir, source, cluster.Options{}).Credential(ctx, "it")
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	assert.FileExists(t, dir+"/ended")
}

func TestCredentialPipeIsInterrupted(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	writers := make(chan *os.File, 1)
	go func() {
		defer cancel()
		writer, err := os.OpenFile(pipe, os.O_WRONLY, 0) // returns once the reader is there
		assert.NoError(t, err)
		writers <- writer
	}()
	_, _, err := openWithPassword(t, dir, "file: "+pipe, cluster.Options{}).Credential(ctx, "it")
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	require.NoError(t, (<-writers).Close())
}
