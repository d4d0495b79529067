package provision_test

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// applied returns a function that applies a plan for one node, and returns what the node printed.
func applied(t *testing.T) func(*change.Plan[fanout.Results[fanout.Execution]], error) (string, error) {
	return func(plan *change.Plan[fanout.Results[fanout.Execution]], err error) (string, error) {
		require.NoError(t, err)
		results, _ := plan.Apply(t.Context(), change.Yes)
		printed, err := io.ReadAll(results[0].Value.Stdout.Reader())
		require.NoError(t, err)
		return string(printed), results[0].Err
	}
}

// cincWithVariables has a file of variables, and a client that prints its arguments.
func cincWithVariables(t *testing.T, text string) (_ *provision.Cinc, dir string) {
	cinc, dir := localCinc(t)
	cinc.Binary = "echo"
	require.NoError(t, os.WriteFile(dir+"/solo", []byte(text), 0o640))
	require.NoError(t, os.Chmod(dir+"/solo", 0o640))
	return cinc, dir
}

func TestCincReadsVariablesAsAShellWould(t *testing.T) {
	want := provision.Solo{URL: "https://cinc.example.org/c.tgz", RunList: []string{"role[a]", "b::c"}}
	for _, text := range []string{
		"CHEF_RECIPE_URL=https://cinc.example.org/c.tgz\nCHEF_RUN_LIST=role[a],b::c",
		"\ufeffCHEF_RECIPE_URL='https://cinc.example.org/c.tgz'\r\nCHEF_RUN_LIST=\"role[a], b::c\"\r\n",
		"# CHEF_RUN_LIST=old\nCHEF_RECIPE_URL=$OLD\n export CHEF_RECIPE_URL=https://cinc.example.org/c.tgz # new\n" +
			"CHEF_RUN_LIST=role\\[a\\]',b::c' # it's\n",
	} {
		cinc, dir := cincWithVariables(t, text)
		for _, cinc.ConfigPath = range []string{dir + "/solo.rb", dir + "/solo"} {
			assert.Equal(t, want, cinc.Show(t.Context(), oneNode)[0].Value, text)
			printed, err := applied(t)(cinc.PlanRun(t.Context(), change.Gate{}, oneNode))
			require.NoError(t, err)
			assert.Equal(t, "--recipe-url https://cinc.example.org/c.tgz --override-runlist role[a],b::c\n", printed, text)
		}
	}
}

func TestCincNeverRunsAFileOfVariables(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, value := range []string{"$(touch ran)", "\"`touch ran`\"", "'/c.tgz'; touch ran", "$BASE/c.tgz", "'/open", ""} {
		cinc, _ := cincWithVariables(t, "touch ran\nCHEF_RECIPE_URL="+value+"\n")
		printed, err := applied(t)(cinc.PlanRun(t.Context(), change.Gate{}, oneNode))
		assert.ErrorContains(t, err, "CHEF_RECIPE_URL", value)
		assert.ErrorIs(t, err, fault.ErrNotSent, value)
		assert.Empty(t, printed, value)
		assert.NoFileExists(t, "ran")
	}
}

func TestCincConfigKeepsTheFormatOfVariables(t *testing.T) {
	cinc, dir := cincWithVariables(t, "# ours\nexport CHEF_RECIPE_URL=/old.tgz\nPROXY=none")
	solo := provision.Solo{URL: "/it's$new.tgz", RunList: []string{"role[a]", "b"}}
	_, err := applied(t)(cinc.PlanConfig(t.Context(), change.Gate{}, oneNode, solo))
	require.NoError(t, err)
	assert.Equal(t, solo, cinc.Show(t.Context(), oneNode)[0].Value)
	text, err := os.ReadFile(dir + "/solo")
	require.NoError(t, err)
	assert.Regexp(t, `^# ours\nexport CHEF_RECIPE_URL=.+\nPROXY=none\nCHEF_RUN_LIST='role\[a\],b'\n$`, string(text))
	info, err := os.Stat(dir + "/solo")
	require.NoError(t, err)
	assert.EqualValues(t, 0o640, info.Mode())
	assert.NoFileExists(t, dir+"/solo.rb")
	assert.NoFileExists(t, dir+"/solo.json")

	require.NoError(t, os.Remove(dir+"/solo"))
	cinc.ConfigPath = dir + "/solo"
	_, err = applied(t)(cinc.PlanConfig(t.Context(), change.Gate{}, oneNode, provision.Solo{URL: "/c.tgz"}))
	require.NoError(t, err)
	text, err = os.ReadFile(dir + "/solo")
	require.NoError(t, err)
	assert.Equal(t, "CHEF_RECIPE_URL=/c.tgz\nCHEF_RUN_LIST=''\n", string(text))
}

func TestCincPrefersRubyAndTakesARunListForOneRun(t *testing.T) {
	cinc, dir := cincWithVariables(t, "CHEF_RECIPE_URL=/old.tgz\nCHEF_RUN_LIST=old\n")
	printed, err := applied(t)(cinc.PlanRun(t.Context(), change.Gate{}, oneNode, "role[once]"))
	require.NoError(t, err)
	assert.Equal(t, "--recipe-url /old.tgz --override-runlist role[once]\n", printed)
	assert.Equal(t, []string{"old"}, cinc.Show(t.Context(), oneNode)[0].Value.RunList)

	require.NoError(t, os.WriteFile(dir+"/solo.rb", []byte("recipe_url '/new.tgz'\n"), 0o600))
	assert.Equal(t, provision.Solo{URL: "/new.tgz"}, cinc.Show(t.Context(), oneNode)[0].Value)
	printed, err = applied(t)(cinc.PlanRun(t.Context(), change.Gate{}, oneNode, "a", "b"))
	require.NoError(t, err)
	assert.Equal(t, "--config "+dir+"/solo.rb --override-runlist a,b\n", printed)

	_, err = cinc.PlanRun(t.Context(), change.Gate{}, oneNode, "--why-run")
	assert.Equal(t, fault.Usage, fault.Of(err))
}
