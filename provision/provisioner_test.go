package provision_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// A localTool is a provisioner on this machine that only writes its calls down.
type localTool struct {
	*provision.Provisioner
	t   *testing.T
	log string
}

func newLocalTool(t *testing.T, armArguments ...string) localTool {
	tool := localTool{t: t, log: filepath.Join(t.TempDir(), "calls")}
	record := func(arguments ...string) provision.Template {
		return append(provision.Template{"sh", "-c", `printf '<%s>' "$@" >>"$0"; echo >>"$0"`, tool.log}, arguments...)
	}
	tool.Provisioner = &provision.Provisioner{
		Runner:   transport.Local{},
		Target:   transport.Target{Name: "local"},
		Commands: provision.BootCommands{Arm: record(armArguments...), Disarm: record("disarm", "$NODES")},
	}
	return tool
}

func (l localTool) calls() string {
	text, _ := os.ReadFile(l.log) // there is no file before the first call
	return string(text)
}

func (l localTool) set(nodes string, file provision.BootFile) (fanout.Results[string], error) {
	plan, err := l.PlanSet(l.t.Context(), change.Gate{}, nodeset.MustParse(nodes), file)
	assert.Empty(l.t, l.calls(), "a plan only reads")
	if err != nil {
		return nil, err
	}
	return plan.Apply(l.t.Context(), change.Yes)
}

func TestAProvisionerFillsInItsPlaceholders(t *testing.T) {
	const awkward = `it's $NODE; $(id) *`
	for want, arguments := range map[string][]string{
		"<n08,n09,n10><osimage=" + awkward + ">\n":                                            {"$NODES", "osimage=$IMAGE"},
		strings.ReplaceAll("<--name=n08>@<--name=n09>@<--name=n10>@", "@", "<"+awkward+">\n"): {"--name=$NODE", "$IMAGE"},
	} {
		tool := newLocalTool(t, arguments...)
		_, err := tool.set("n[08-10]", provision.BootFile{Path: awkward})
		require.NoError(t, err)
		assert.Equal(t, want, tool.calls())
	}
}

func TestAProvisionerIsCalledOnceForEachImage(t *testing.T) {
	tool := newLocalTool(t, "$NODES", "$IMAGE")
	tool.Paths = func(context.Context, nodeset.Set) (fanout.Results[provision.BootFile], error) {
		return fanout.Results[provision.BootFile]{
			{Node: "n1", Value: provision.BootFile{Path: "cpu"}},
			{Node: "n2", Value: provision.BootFile{Path: "gpu"}},
			{Node: "n3", Value: provision.BootFile{Path: "cpu"}},
		}, nil
	}
	results, err := tool.set("n[1-3]", provision.BootFile{})
	require.NoError(t, err)
	assert.Equal(t, "<n1,n3><cpu>\n<n2><gpu>\n", tool.calls())
	assert.Equal(t, "gpu", results[1].Value)
}

func TestAProvisionerSplitsAListThatIsTooLongForOneCommand(t *testing.T) {
	const nodes = "a-node-with-quite-a-long-name-[0001-5000]"
	tool := newLocalTool(t, "$NODES")
	_, err := tool.set(nodes, provision.BootFile{})
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(tool.calls(), "\n"))
	assert.Equal(t, 5000, strings.Count(tool.calls(), "a-node"))
}

func TestAProvisionerRefusesBeforeItCalls(t *testing.T) {
	for want, c := range map[string]struct {
		arm   string
		nodes string
		file  provision.BootFile
	}{
		"would not be used":     {"$NODES", "n1", provision.BootFile{Path: "rescue"}},
		"no persistent links":   {"$NODES", "n1", provision.BootFile{Persistent: true}},
		"no boot path":          {"$NODES $IMAGE", "n1", provision.BootFile{}},
		"starts with a hyphen":  {"$NODES $IMAGE", "n1", provision.BootFile{Path: "--all"}},
		"is no plain host name": {"$NODES", "n1:n9", provision.BootFile{}},
		"it names no node":      {"all", "n1", provision.BootFile{}},
		"a whole argument":      {"--nodes=$NODES", "n1", provision.BootFile{}},
		"choose one":            {"$NODES $NODE", "n1", provision.BootFile{}},
		"without the braces":    {"$NODES ${IMAGE}", "n1", provision.BootFile{}},
		"$IMG is none of":       {"$NODES osimage=$IMG", "n1", provision.BootFile{}},
		"would be a plain":      {"$NODES && reboot", "n1", provision.BootFile{}},
	} {
		_, err := newLocalTool(t, strings.Fields(c.arm)...).set(c.nodes, c.file)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Usage, fault.Of(err), want)
	}

	tool := newLocalTool(t, "$NODES")
	tool.Commands.Disarm[0] = "no-such-program"
	_, err := tool.set("n1", provision.BootFile{})
	assert.ErrorContains(t, err, "no-such-program, the program of services.boot.disarm, is not found")
}

func TestAProvisionerIsNotBelievedAgainstItsStatus(t *testing.T) {
	tool := newLocalTool(t, "$NODES")
	tool.Commands.Status = provision.Template{"echo", "n1"}
	results, err := tool.set("n[1-2]", provision.BootFile{})
	require.Error(t, err)
	require.NoError(t, results[0].Err)
	assert.ErrorContains(t, results[1].Err, "does not name the node as armed")

	plan, err := tool.PlanUnset(t.Context(), change.Gate{}, nodeset.MustParse("n[1-2]"))
	require.NoError(t, err)
	results, _ = plan.Apply(t.Context(), change.Yes)
	assert.ErrorContains(t, results[0].Err, "still names the node as armed")
	assert.NoError(t, results[1].Err)
}

func TestTheStatusOfAProvisioner(t *testing.T) {
	armed := func(status ...string) (string, error) {
		tool := newLocalTool(t, "$NODES")
		tool.Commands.Status = status
		states, err := tool.State(t.Context(), nodeset.MustParse("n[01-03],n04.example.org"))
		return states.Nodes(func(r fanout.Result[provision.BootState]) bool { return r.Value.IsArmed() }).String(), err
	}
	for printed, want := range map[string]string{
		"":                       "",
		"n01\r\n\nn03\nother\n":  "n[01,03]",
		"n[01,02], n1,":          "n[01-02]",
		"N02.example.org n04":    "n02,n04.example.org",
		"n04.elsewhere.example.": "",
	} {
		got, err := armed("printf", "%s", printed)
		require.NoError(t, err, printed)
		assert.Equal(t, want, got, printed)
	}
	for _, printed := range []string{"n01: install", "@all", "n*", "n[01-03]!n02", "n[01"} {
		_, err := armed("printf", "%s", printed)
		assert.ErrorContains(t, err, "services.boot.status: ", printed)
	}

	got, err := armed("sh", "-c", `[ "$0" != n02 ] || echo n02 n03`, "$NODE")
	require.NoError(t, err)
	assert.Equal(t, "n02", got)
	_, err = armed("false")
	assert.ErrorContains(t, err, "exited 1")
	_, err = armed()
	assert.ErrorIs(t, err, provision.ErrNoBootStatus)
}
