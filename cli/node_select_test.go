package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestFormsAndPartsOfASelection(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	selecting := func(line string) []string { return strings.Fields("node select " + line) }
	for line, want := range map[string]string{
		"a[1-10] --split 3":                  "a[1-4]\na[5-7]\na[8-10]\n",
		"a[1-10] --split 3 --count":          "4\n3\n3\n",
		"a[1-4] --split 2 --expand":          "a1 a2\na3 a4\n",
		"a[1-4] --split 2 -o jq=.[].nodeset": "a[1-2]\na[3-4]\n",
		"a[1-9] -x a2 --slice 0-2":           "a[1,3-4]\n",
		"a[1-9] --slice 20":                  "",
		"a[1-9] --pick 4 --count":            "4\n",
		"a[1-2,5] --contiguous":              "a[1-2]\na5\n",
		"a[1-2] --expand --separator ,":      "a1,a2\n",
		`a[1-2] --separator \n`:              "a1\na2\n",
		"r[1-2]n[1-2] --slurm":               "r1n[1-2],r2n[1-2]\n",
		"a[1-2] --regroup":                   "a[1-2]\n",
	} {
		assert.Equal(t, want, o.ok(selecting(line)...), line)
	}
	for _, line := range []string{
		"a1 --split 0", "a1 --slice 1:2", "a1 --split 2 --contiguous", "a1 --count --separator ,", "a1 --slurm --regroup",
		"a[1-9999999] --split 9999999", "a[1-9999999]b --slurm", "a1 --forget a", "--forget a", "a1!a1 --save a",
	} {
		o.refused(selecting(line)...)
	}
}

func TestASetIsSavedReplacedAndForgotten(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.ok("node", "select", "a1", "--save", "x", "--dry-run")
	assert.NoDirExists(t, o.statePath("saved-sets"))
	o.ok("node", "select", "a[1-2]", "--save", "x", "--note", "ticket 1")
	assert.Contains(t, o.refused("node", "select", "a3", "--save", "x"), "--force")
	assert.Regexp(t, `saved +x +2 +a\[1-2\] +\S+ +\d{4}-.* ticket 1\n`, o.ok("node", "groups", "--source", "saved"))
	assert.Contains(t, o.run("node", "select", "@saved:x,a3", "--save", "x", "--force").stderr, `was "a[1-2]"`)
	o.ok("node", "select", "--forget", "x", "--dry-run")
	assert.Equal(t, "a[1-3]\n", o.ok("node", "select", "@saved:x"))
	o.ok("node", "groups", "--forget", "x")
	assert.Contains(t, o.refused("node", "select", "@saved:x"), "unknown group")
}

func TestChoosingNodesBySlurmAndByTheLastCommand(t *testing.T) {
	t.Parallel()
	o, site := simulated(t, clustertest.Options{})
	for expr, want := range map[string]string{
		"@job:1": "exe[0049-0056]", "@job:3": "exe0058", "@job:5": "", "@user:user02": "exe[0057-0058]",
		"@reservation:cooling!@feature:nvlink": "exe[0049-0060]", "@reason:dimm?B2*": "exe0060", "@reason:*": "exe0060", "@reason:DIMM": "",
	} {
		assert.Equal(t, want, strings.TrimSpace(o.ok("node", "select", expr)), expr)
	}
	for _, expr := range []string{"@job:999", "@job:x", "@user:nosuch", "@reservation:x", "@feature:x", "@nvlink"} {
		o.refused("node", "select", expr)
	}
	for _, expr := range []string{"@reason:ECC *", "@reason: *", "exe1,@reason:a\t*", "@reason:a\n*", "@reason:a\v*", "@reason:ECC,*"} {
		assert.Contains(t, o.refused("bmc", "power", "off", "-y", "--allow-empty", "-n", expr), "write ?")
	}
	assert.Contains(t, o.refused("node", "select", "@*", "-x", "@reason:ECC *"), "write ?")
	assert.Contains(t, o.refused("bmc", "power", "off", "exe1", "-y", "--set", `safety.protectedHosts=["@reason:ECC exe2"]`), "write ?")
	assert.Equal(t, "@rack:r01,exe0017\n", o.ok("node", "select", "exe[1-17]", "--regroup"))

	o.ok("exec", "exe[41-43]", "-b", "--", "uname", "-r")
	assert.Equal(t, "exe0042\n", o.ok("node", "select", "@last:odd"))

	before := site.Changes()
	assert.Equal(t, "[]\n", o.ok("bmc", "power", "off", "@state:down", "--allow-empty", "-o", "json"))
	assert.Empty(t, o.ok("node", "select", "@last:all"), "@last must not be the command before")
	assert.Equal(t, "NODE\n", o.ok("bmc", "power", "off", "@state:down", "--allow-empty", "-o", "csv"))
	o.ok("exec", "exe1", "-x", "exe1", "--allow-empty", "--", "true")
	o.refused("exec", "-n", "", "--allow-empty", "--", "true")
	o.refused("exec", "-n", "@nosuch", "--allow-empty", "--", "true")
	assert.Equal(t, before, site.Changes())
}

func TestOddNodesAreThoseOfTheOutput(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{})
	for line, want := range map[string]string{
		"bmc inventory exe[12-14] --diff": "exe0013",
		"bmc firmware exe[12-14]":         "exe0013",
		"node status exe[12-14] -b":       "exe0013",
		"node check exe[59,61-63]":        "exe0063",
	} {
		o.run(strings.Fields(line)...)
		assert.Equal(t, want, strings.TrimSpace(o.ok("node", "select", "@last:odd")), line)
	}
}

func TestAnUnknownOrEmptySetSaysWhatToDo(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{})
	for line, want := range map[string]string{
		"node select @feature:nvlnk": "did you mean nvlink?",
		"node select @reservation:x": "known: cooling",
		"node select @job:999":       "Slurm has no job 999; check the ID",
		"slurm job show 999":         "check the ID",
		"slurm job show 6_41":        "check the ID",
		"node select --forget x":     "see: clusterctl node groups --source saved",
		"bmc status -n @state:down":  "--allow-empty",
	} {
		assert.Contains(t, o.refused(strings.Fields(line)...), want, line)
	}
	assert.Contains(t, o.ok("slurm", "job", "show", "6_3"), "Job 6_3 (align): pending")
	o.ok("exec", "exe1", "--", "true")
	assert.Contains(t, o.refused("node", "select", "@last:odd"), "not grouped; run it again with -b")
}

func TestASitesOwnSourceComesBeforeABuiltInOne(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 2})
	file := o.write("groups.yaml", "user: {ada: exe1}\nreason: {a: exe2}\n")
	own := []string{"--set=groups.sources.job.static.a=exe2", "--set=groups.sources.files.clustershell=" + file}
	for expr, want := range map[string]string{"@job:a": "exe0002\n", "@user:ada": "exe0001\n", "@reason:a exe1": "exe[0001-0002]\n"} {
		assert.Equal(t, want, o.ok(append([]string{"node", "select", expr}, own...)...), expr)
	}
}

func TestHistoryOfANode(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{})
	o.ok("slurm", "node", "drain", "fan", "-n", "exe[13,58]", "--note", "ticket 1", "-y")
	sources := []string{"node", "history", "exe[13,58]", "-o", `jq=[.events[].source] | unique | join(" ")`}
	assert.Equal(t, "bmc change job slurm\n", o.ok(sources...))
	assert.Contains(t, o.ok("node", "history", "exe58"), "fan; note: ticket 1")

	entries := []string{"node", "history", "exe13", "-o", `jq=.events[] | select(.source == "bmc")`}
	before := o.ok(entries...)
	o.ok("bmc", "clear-log", "exe13", "-y")
	assert.Contains(t, o.ok(entries...), before, "what was cleared stays in the history")

	without := o.run(append(sources, "--set=slurm.role=")...)
	assert.Zero(t, without.code)
	assert.Equal(t, "bmc change\n", without.stdout)
	assert.Contains(t, without.stderr, "Slurm's node events are missing")
	assert.Regexp(t, `exe0013 +1 +unknown`, o.ok("node", "history", "exe13", "--summary", "--set=slurm.role="))
	o.refused("node", "history", "exe13", "--since", "2999-01-01")
}
