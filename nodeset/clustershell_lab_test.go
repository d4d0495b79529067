package nodeset_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func clusterShell(t *testing.T, configDir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "nodeset", args...)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + configDir, "XDG_CONFIG_HOME=" + configDir}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%q: %s", args, output)
	return strings.TrimSpace(string(output))
}

// stepBeforeDigits is what we read and ClusterShell refuses.
var stepBeforeDigits = regexp.MustCompile(`/[^\]]*\]\d`)

// batch joins samples with different prefixes, since nodeset is slow to start.
func batch(seed uint64, shapes ...string) (exprs []string, ours nodeset.Set) {
	random := rand.New(rand.NewPCG(seed, 1))
	for prefix := 'a'; prefix <= 'z'; prefix++ {
		var own []string
		for _, shape := range shapes {
			own = append(own, string(prefix)+shape)
		}
		expr := randomSample(random, own...).expr
		if !stepBeforeDigits.MatchString(expr) {
			exprs = append(exprs, expr)
			ours = ours.Union(nodeset.MustParse(expr))
		}
	}
	return exprs, ours
}

func TestLabOneDimensionFoldsAsClusterShellDoes(t *testing.T) {
	lab.Require(t, "nodeset")
	for seed := range uint64(20) {
		exprs, ours := batch(seed, "#", "#", "#", "#-ib", "-#", "#0", "gw")
		assert.Equal(t, clusterShell(t, t.TempDir(), append([]string{"-f"}, exprs...)...), ours.String())
		assert.Equal(t, clusterShell(t, t.TempDir(), append([]string{"-e"}, exprs...)...), strings.Join(slices.Collect(ours.All()), " "))
	}
}

func TestLabMoreDimensionsHaveTheSameMembersAndAreAsShort(t *testing.T) {
	lab.Require(t, "nodeset")
	var ourLength, theirLength int
	for seed := range uint64(10) {
		exprs, ours := batch(seed, []string{"#n#", "#c#s#"}[seed%2])
		theirs := clusterShell(t, t.TempDir(), append([]string{"-f"}, exprs...)...)
		assert.True(t, nodeset.MustParse(theirs).Equal(ours), "%q", exprs)
		assert.Equal(t, strconv.Itoa(ours.Len()), clusterShell(t, t.TempDir(), "-c", ours.String()))
		ourLength = ourLength + len(ours.String())
		theirLength = theirLength + len(theirs)
	}
	t.Logf("%d characters against ClusterShell's %d", ourLength, theirLength)
	assert.Less(t, ourLength, theirLength*115/100)
}

func TestLabGroupsResolveAsInClusterShell(t *testing.T) {
	lab.Require(t, "nodeset")
	groups := nodeset.MapResolver{
		Default: "role",
		Sources: map[string]map[string]string{
			"role": {"compute": "@rack:r[1-2]", "gpu": "gpu[01-12]", "batch": "@compute!exe3,@gpu"},
			"rack": {"r1": "exe[1-4]", "r2": "exe[5-8]", "both": "@r1,@r2"},
		},
	}
	home := t.TempDir()
	dir := filepath.Join(home, "clustershell")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "groups.d"), 0o700))
	table, err := json.Marshal(groups.Sources) // which is YAML too
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "groups.d/site.yaml"), table, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "groups.conf"), []byte("[Main]\ndefault: role\nautodir: "+dir+"/groups.d\n"), 0o600))
	for _, expr := range []string{"@batch", "@*", "@rack:*", "@rack:both^@batch", "@rack:r[1-2]&exe[4-5]", "gpu0?", "*[2-3]", "@@rack"} {
		ours, err := nodeset.Resolve(t.Context(), expr, groups)
		require.NoError(t, err)
		assert.Equal(t, clusterShell(t, home, "-f", expr), ours.String(), expr)
	}

	for _, expr := range []string{"exe[1-9]", "exe[1-2,4-8],gpu[01-12],x", "exe[2-5]", "exe[1-8],gpu[01-12]"} {
		members := map[string]nodeset.Set{}
		for name := range groups.Sources["role"] {
			members[name], err = nodeset.Resolve(t.Context(), "@"+name, groups)
			require.NoError(t, err)
		}
		assert.Equal(t, clusterShell(t, home, "-r", expr), nodeset.Regroup(nodeset.MustParse(expr), members), expr)
	}
}

func TestLabPartsAreThoseOfClusterShell(t *testing.T) {
	lab.Require(t, "nodeset")
	lines := func(parts ...nodeset.Set) string {
		var folded []string
		for _, part := range parts {
			folded = append(folded, part.String())
		}
		return strings.Join(folded, "\n")
	}
	for seed := range uint64(3) {
		exprs, ours := batch(seed, "#", "#", "#-ib", "gw")
		theirs := func(flags ...string) string { return clusterShell(t, t.TempDir(), slices.Concat(flags, exprs)...) }
		assert.Equal(t, theirs("-f", "--split=7"), lines(ours.Split(7)...))
		assert.Equal(t, theirs("-f", "--contiguous"), lines(slices.Collect(ours.Contiguous())...))
		sliced, err := ours.At("0,3-40/3,50-99,9999")
		require.NoError(t, err)
		assert.Equal(t, theirs("-f", "--slice=0,3-40/3,50-99,9999"), lines(sliced))
	}
}
