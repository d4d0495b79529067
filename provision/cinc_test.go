package provision_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

var oneNode = nodeset.MustParse("exe1")

// lastCommand runs nothing, and keeps the last command.
type lastCommand struct{ transport.Command }

func (r *lastCommand) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	r.Command = c
	return 0, nil
}

func TestCincIsNeverKilled(t *testing.T) {
	sent := &lastCommand{}
	cinc := provision.Cinc{Shell: provision.Shell{Runner: sent, Timeout: time.Minute}}
	_, err := applied(t)(cinc.PlanRun(t.Context(), change.Gate{}, oneNode))
	require.NoError(t, err)
	assert.Zero(t, sent.Timeout)
	assert.True(t, sent.RunToEnd)

	_, err = applied(t)(cinc.PlanConfig(t.Context(), change.Gate{}, oneNode, provision.Solo{URL: "/c.tgz"}))
	require.NoError(t, err)
	assert.Equal(t, time.Minute, sent.Timeout, "which only ends the wait")
	assert.True(t, sent.RunToEnd)
}

// localCinc has this machine's shell for the node, and its files in a new directory.
func localCinc(t *testing.T) (_ *provision.Cinc, dir string) {
	dir = filepath.Join(t.TempDir(), "it's here")
	require.NoError(t, os.Mkdir(dir, 0o700))
	return &provision.Cinc{Shell: provision.Shell{Runner: transport.Local{}}, ConfigPath: dir + "/solo.rb"}, dir
}

func TestCincShowsWhatItWrote(t *testing.T) {
	cinc, _ := localCinc(t)
	assert.Equal(t, provision.Solo{}, cinc.Show(t.Context(), oneNode)[0].Value)
	for _, solo := range []provision.Solo{{
		URL:     `/srv/a'b\#{c}.tgz`,
		RunList: []string{"role[a]", "b::c"},
	}, {URL: "https://cinc.example.org/c.tgz"}} {
		plan, err := cinc.PlanConfig(t.Context(), change.Gate{}, oneNode, solo)
		require.NoError(t, err)
		_, err = plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		assert.Equal(t, solo, cinc.Show(t.Context(), oneNode)[0].Value)
	}
}

func TestCincShowsAConfigurationWrittenByHand(t *testing.T) {
	cinc, dir := localCinc(t)
	for name, text := range map[string]string{
		"solo.rb": "\ufeffrecipe_url '/old.tgz'\r\nrecipe_url(\"/new.tgz\")\r\n" +
			"# json_attribs \"" + dir + "/solo.json\"\r\n" +
			"json_attribs \"" + dir + "/node.json\"\r\n",
		"solo.json": `{"run_list": ["unused"]}`,
		"node.json": "\ufeff" + `{"run_list": ["role[own]"]}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	assert.Equal(t, provision.Solo{URL: "/new.tgz", RunList: []string{"role[own]"}}, cinc.Show(t.Context(), oneNode)[0].Value)

	require.NoError(t, os.Remove(dir+"/node.json"))
	assert.ErrorContains(t, cinc.Show(t.Context(), oneNode)[0].Err, "node.json")
}

func TestCincQuotesNoPasswordOfAMistypedURL(t *testing.T) {
	cinc, _ := localCinc(t)
	for _, url := range []string{
		"user:hunter2@host/c.tgz",
		"https:/user:hunter2@host/c.tgz",
		"https://user:hunter2@host/c d.tgz",
		"https://user:hunter2#@host/",
	} {
		_, err := cinc.PlanConfig(t.Context(), change.Gate{}, oneNode, provision.Solo{URL: url})
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
