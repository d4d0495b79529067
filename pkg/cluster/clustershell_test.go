package cluster_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A clusterShellCase is a set of files below the home directory, in which etc is
// $CLUSTERSHELL_CFGDIR, and what expressions mean with them.
type clusterShellCase struct {
	files map[string]string
	// selects are the answers of clusterctl and of nodeset.
	selects map[string]string
	// refuses are clusterctl's errors, where nodeset fails or selects nothing.
	refuses map[string]string
	// needsStock is true if the files build on those that ClusterShell installs.
	needsStock bool
}

const (
	ownDirs  = "[Main]\nconfdir: $CFGDIR/conf.d\nautodir: '$CFGDIR/groups.d' ${CFGDIR}/groups.d/\n"
	userConf = ".config/clustershell/"
)

var clusterShellCases = map[string]clusterShellCase{
	"groups hides local.cfg": {
		needsStock: true,
		files: map[string]string{
			"etc/groups.conf":        "",
			"etc/groups":             "compute: exe[1-4]\ncompute: exe9\nall: @compute adm1\nnone:\nrest: @compute!@lost",
			"etc/groups.d/local.cfg": "compute: example[32-159]\ngpu: example1\n",
		},
		selects: map[string]string{
			"@compute": "exe[1-4,9]", "@*": "adm1,exe[1-4,9]", "exe?!exe1": "exe[2-4,9]", "@none": "", "@rest": "exe[1-4,9]",
			"@@": "all,compute,none,rest",
		},
		refuses: map[string]string{"@gpu": "unknown group @gpu", "@comptue": "did you mean compute?"},
	},
	"the user's local.cfg replaces the system's": {
		needsStock: true,
		files:      map[string]string{userConf + "groups.conf": "", userConf + "groups.d/local.cfg": "compute: exe[1-4]\n"},
		selects:    map[string]string{"@compute": "exe[1-4]", "@*": ""},
		refuses:    map[string]string{"@gpu": "unknown group @gpu"},
	},
	"the default source has commands": {
		files: map[string]string{
			"etc/groups.conf":        ownDirs + "default: site\n[site]\nmap: echo exe[1-4]\n",
			"etc/groups.d/local.cfg": "compute: example[32-159]\n",
		},
		selects: map[string]string{"@compute": "exe[1-4]"},
		refuses: map[string]string{"@*": "give it an all or a list command"},
	},
	"files are merged option by option": {
		files: map[string]string{
			".local/etc/clustershell/groups.conf": ownDirs + "default: a\n[a]\nmap: echo pip\n[b]\nmap: echo pip\n[c]\nmap: echo pip\nall: echo pip",
			userConf + "groups.conf":              "[Main]\ndefault: b\n[b]\nmap: echo user\n[c]\nmap: echo user",
			"etc/groups.conf":                     "[c]\nmap: basename $CFGDIR",
			userConf + "groups.d/unread.yaml":     "unread: {g: n1}",
		},
		selects: map[string]string{"@a:g": "pip", "@g": "user", "@c:g": "etc", "@c:*": "pip"},
		refuses: map[string]string{"@unread:g": `source "unread"`},
	},
	"commands": {
		files: map[string]string{
			"etc/groups.conf": "[DEFAULT]\nlist: echo x y\n" + ownDirs + `default = a
[a,b]
MAP = echo $SOURCE-$GROUP-${GROUP}x
   basename "$PWD"
; a comment

   v=z; echo $$v $GROUPS
[lines]
map: printf 'n[1-4]\nn[5-6]!n1\nn7 n8!n7\n'
[nest]
map: case $GROUP in x) echo @y;; y) echo y1;; far) echo @lines:g;; some) echo 'y*';; bad) echo n1; exit 1;; esac
all: echo y1 y2 z1
`,
			"etc/conf.d/more.conf":         "[more]\nmap: cat $GROUP.txt; basename $CFGDIR\n",
			"etc/conf.d/more.conf.example": "not read",
			"etc/conf.d/rack.txt":          "r[1-2]\n",
		},
		selects: map[string]string{
			"@g": "a-g-gx,etc,z", "@b:*": "b-x-xx,b-y-yx,etc,z", "@lines:g": "n[2-6,8]", "@nest:x": "y1", "@nest:far": "n[2-6,8]",
			"@nest:some": "y[1-2]", "@more:rack": "conf.d,r[1-2]", "@@nest": "x,y", "@key=1.2": "a-key=1.2-key=1.2x,etc,z",
		},
		refuses: map[string]string{"@nest:bad": "the map command of [nest] in ", "@nest:typo": "unknown group"},
	},
	"YAML": {
		files: map[string]string{
			"etc/groups.conf":       ownDirs + "default: roles\n",
			"etc/groups.d/a.yaml":   "roles:\n  io: ['n[1-4]', 'n5!n1']\n  far: '@racks:r1,@r1'\n  all: n9\nracks:\n  r1: m1 m2\n  r2: m3\n",
			"etc/groups.d/b.yml":    "unread: {g: n1}",
			"etc/groups.d/.a.yaml":  "roles: {io: n1}",
			"etc/groups.d/a.yaml.1": "roles: {io: n1}",
		},
		selects: map[string]string{"@io": "n[2-5]", "@far": "m[1-2]", "@*": "n9", "@racks:*": "m[1-3]"},
		refuses: map[string]string{"@r1": "unknown group @r1", "@unread:g": `source "unread"`},
	},
	"no default": {
		files:   map[string]string{"etc/groups.conf": ownDirs + "default:\n[z]\nmap: echo z", "etc/groups.d/a.yaml": "first: {g: n1}"},
		selects: map[string]string{"@g": "n1"},
	},
	"a default that is missing": {
		files:   map[string]string{"etc/groups.conf": ownDirs + "default: gone\n[a]\nmap: echo n1"},
		selects: map[string]string{"n[1-2]": "n[1-2]"},
		refuses: map[string]string{"@a:g": `default group source "gone"`},
	},
	"a source twice": {
		files:   map[string]string{"etc/groups.conf": ownDirs + "default: a\n[a]\nmap: echo n1", "etc/groups.d/a.yaml": "a: {g: n2}"},
		refuses: map[string]string{"@g": `"a" a second time`},
	},
	"a source without map": {
		files:   map[string]string{"etc/groups.conf": ownDirs + "default: a\n[a]\nall: echo n1"},
		refuses: map[string]string{"@*": "needs a map"},
	},
}

// openBare opens a cluster that has no configuration, with files below the home directory.
func openBare(t *testing.T, files map[string]string) (*testHome, *cluster.Cluster) {
	d := newHome(t)
	for name, text := range files {
		d.write(name, text)
	}
	c := d.open()
	if c.RequireSite() == nil {
		t.Skip("this machine has a site in /etc/clusterctl")
	}
	return d, c
}

func (tc clusterShellCase) check(t *testing.T) *testHome {
	d, c := openBare(t, tc.files)
	assertSelects(t, c, tc.selects)
	for expr, cause := range tc.refuses {
		_, err := c.Select(t.Context(), expr)
		assert.ErrorContains(t, err, cause, expr)
	}
	return d
}

func TestGroupsWithoutConfigurationAreClusterShells(t *testing.T) {
	for name, tc := range clusterShellCases {
		if !tc.needsStock {
			t.Run(name, func(t *testing.T) { tc.check(t) })
		}
	}
}

func TestLabNodesetResolvesGroupsAlike(t *testing.T) {
	lab.Require(t, "nodeset")
	for name, tc := range clusterShellCases {
		t.Run(name, func(t *testing.T) {
			d := tc.check(t)
			fold := func(expr string) (string, error) {
				cmd := exec.CommandContext(t.Context(), "nodeset", "-f", expr)
				cmd.Env = d.Env
				out, err := cmd.Output()
				return strings.TrimSpace(string(out)), err
			}
			for expr, want := range tc.selects {
				got, err := fold(expr)
				assert.NoError(t, err, expr)
				assert.Equal(t, want, got, expr)
			}
			for expr := range tc.refuses {
				got, _ := fold(expr)
				assert.Empty(t, got, expr)
			}
		})
	}
}

func TestMapAllAnswersInOneCall(t *testing.T) {
	d, c := openBare(t, map[string]string{"etc/groups.conf": ownDirs + `default: bulk
[bulk]
mapall: echo >>asked; printf 'a: n[1-2]\nb: @a n5\nnone:\n'
[both]
mapall: echo 'a: n1'
map: echo late-$GROUP
`})
	assertSelects(t, c, map[string]string{"@a,@b,@*,@none": "n[1-2,5]"})
	asked, err := os.ReadFile(d.home + "/etc/asked")
	require.NoError(t, err)
	assert.Equal(t, "\n", string(asked))
	assertSelects(t, c, map[string]string{"@@bulk": "a,b,none", "@both:a": "n1", "@both:x": "late-x"})
	assertRefuses(t, c, map[string]string{"@c": "unknown group"})
}

func TestOnlyPlainNamesReachACommandSource(t *testing.T) {
	d, c := openBare(t, map[string]string{"etc/groups.conf": ownDirs + `default: a
[a]
map: touch asked; echo n1
reverse: touch asked; echo of-$NODE
`})
	for _, name := range []string{"$(id)", "`id`", "a;b", "a|b", "a>b", "a'b", `a"b`, `a\b`, "a/b", "-a", "~", "{a}", "a#b", "a?"} {
		assertRefuses(t, c, map[string]string{"@" + name: "is not given to the map command"})
	}
	_, err := c.GroupsOf(t.Context(), nodeset.MustParse("n;1"), "a")
	assert.ErrorContains(t, err, "is not given to the reverse command")
	assert.Empty(t, c.GroupNames(t.Context())["a"], "completion runs no command")
	assert.NoFileExists(t, d.home+"/etc/asked")

	groups, err := c.GroupsOf(t.Context(), nodeset.MustParse("n1"), "a")
	require.NoError(t, err)
	require.Len(t, groups, 1)
	assert.Equal(t, "@a:of-n1", groups[0].String())
}

func TestAConfiguredDirectoryIsReadAsClusterShellReadsIt(t *testing.T) {
	d := newHome(t, paperSite)
	d.write("old/groups", "compute: n[1-4]\n")
	d.write("old/groups.d/local.cfg", "compute: example[32-159]\nspare2: example1\n")
	source := "groups.sources.old.clustershell=" + d.home + "/old"
	c := d.open(source)
	assertSelects(t, c, map[string]string{"@compute": "n[1-4]"})
	assertRefuses(t, c, map[string]string{"@spare2": "unknown group"})

	d.write("old/groups.conf", "[Main]\ndefault: site\n[site]\nmap: test $GROUP != compute || echo n9\n[other]\nmap: touch asked; echo n8\n")
	assertSelects(t, c, map[string]string{"@compute": "n9"})
	assertRefuses(t, c, map[string]string{"@typo": "unknown group"})
	d.Set = []string{source, "safety.protectedHosts=@other:g"}
	_, err := cluster.Validate(t.Context(), d.Options)
	require.NoError(t, err)
	assert.NoFileExists(t, d.home+"/old/asked", "neither a bare name nor validation asks it")
	assertSelects(t, c, map[string]string{"@other:g": "n8"})
}

func TestEachPlanReadsProtectedGroupFilesAnew(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	path := d.write("keep.yaml", "keep: {infra: exe1}")
	c := d.open("groups.sources.old.clustershell="+path, "safety.protectedHosts=@keep:infra")
	_, err := planNothing(t, c, "exe0002")
	require.NoError(t, err)

	d.write("keep.yaml", "keep: {infra: exe2}")
	_, err = planNothing(t, c, "exe0002")
	assert.ErrorContains(t, err, "exe0002 is protected")

	require.NoError(t, os.Remove(path))
	_, err = planNothing(t, c, "exe0003")
	assert.ErrorContains(t, err, "the protected hosts are unknown")
	assert.Equal(t, fault.Usage, fault.Of(err))

	d.write("keep.yaml", "keep: {infra: exe2}")
	_, err = planNothing(t, c, "exe0003")
	assert.NoError(t, err, "the failure is not kept")
}

func TestSetsInTheConfigurationAreReadFromLeftToRight(t *testing.T) {
	c := newHome(t, paperSite, strings.Replace(paperInventory, "exe[0001-0004]", "exe[0001-0005]!exe[0004-0005] exe0004", 1)).
		open("safety.protectedHosts=['@exe!exe1 wlm01']", "groups.sources.roles.static.odd=@exe!@spare wlm01")
	assertSelects(t, c, map[string]string{"@odd": "exe[0001-0003],wlm01", "@exe": "exe[0001-0004]"})
	_, err := planNothing(t, c, "wlm01")
	assert.ErrorContains(t, err, "wlm01 is protected")
}

func TestWhatWasMissingIsLookedForAgain(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	c := d.open("credentials.it={username: admin, password: {file: "+d.home+"/password}}", "bmc.redfish.caFile="+d.home+"/ca.pem")
	_, _, err := c.Credential(t.Context(), "it")
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = c.BMC()
	require.ErrorIs(t, err, os.ErrNotExist)

	d.write("password", "s3cret\n")
	d.write("ca.pem", "no certificate")
	_, password, err := c.Credential(t.Context(), "it")
	require.NoError(t, err)
	assert.Equal(t, "s3cret", password.Reveal())
	_, err = c.BMC()
	assert.ErrorContains(t, err, "holds no certificate")
}
