//go:build linux

package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

// stdout returns what a command prints that must succeed.
func (a administrator) stdout(t *testing.T, line string) string {
	t.Helper()
	code, stdout, stderr := a.run(t, line)
	require.Zero(t, code, "%s: %s%s", line, stdout, stderr)
	return strings.TrimSpace(stdout)
}

// await waits until a command prints a text, since Slurm and its database take their time.
func (a administrator) await(t *testing.T, line, want string) {
	t.Helper()
	got := a.stdout(t, line)
	for deadline := time.Now().Add(time.Minute); got != want && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
		got = a.stdout(t, line)
	}
	require.Equal(t, want, got, line)
}

func testSavedSets(t *testing.T, first, second administrator) {
	first.with("SUDO_USER=guest").ok(t, "node select 'exe[1-2]' --save suspects")
	assert.Equal(t, "exe[0001-0002]", second.stdout(t, "node select @saved:suspects"))
	const authors = "node groups --source saved -o 'jq=.[].savedBy'"
	assert.Equal(t, "guest as first", second.stdout(t, authors))
	assert.Equal(t, "640 first admins", shell(t, "stat -c '%a %U %G' team/saved-sets/*/*"))
	code, _, _ := second.run(t, "node select exe3 --save suspects")
	assert.Equal(t, 2, code)
	second.ok(t, "node select exe3 --save suspects --force")
	assert.Equal(t, "second", first.stdout(t, authors))
	first.ok(t, "node select --forget suspects")
	assert.Empty(t, second.stdout(t, authors))
}

// testSlurmSetsAndHistory needs exe0002 to be idle, and never to have been drained.
func testSlurmSetsAndHistory(t *testing.T, first, second administrator) {
	failing := shell(t, "sbatch --parsable -t 10 -o /dev/null -w exe0002 -J doomed --wrap 'exit 3'")
	running := shell(t, "sbatch --parsable -t 10 -o /dev/null -w exe0002 --wrap 'sleep 600'")
	shell(t, `scontrol update nodename=exe0004 availablefeatures=big,new
		scontrol create reservation reservationname=later starttime=now+1days duration=60 users=root nodes=exe0002 flags=ignore_jobs`)
	defer shell(t, "scancel "+running+"; scontrol delete reservationname=later; scontrol update nodename=exe0002 state=undrain")
	first.await(t, "node select @job:"+running, "exe0002")
	first.await(t, `node history exe2 -o 'jq=.events[] | select(.job) | .text'`, "job "+failing+" (doomed), exit 3")
	for _, expr := range []string{"@user:root", "@reservation:later", "@job:" + failing} {
		assert.Equal(t, "exe0002", second.stdout(t, "node select "+expr), expr)
	}
	assert.Equal(t, "exe0004", second.stdout(t, "node select @feature:new"))
	code, _, stderr := second.run(t, "node select @job:99999")
	assert.Equal(t, 2, code, stderr)

	// The database has no event for a node that is still draining.
	shell(t, "scancel "+running)
	first.await(t, "node select '@state:idle&exe2'", "exe0002")
	before := time.Now().Truncate(time.Second)
	first.ok(t, "slurm node drain 'ECC a' -n exe2 --note 'ticket 3' -y")
	assert.Equal(t, "exe0002", second.stdout(t, "node select '@reason:ECC?a*'"))
	const drains = `node history exe2 --since 1h -o 'jq=.events[] | select(.text == "ECC a") | `
	tokyo := second.with("TZ=Asia/Tokyo")
	tokyo.await(t, drains+".source'", "change\nslurm")
	var times []time.Time
	require.NoError(t, json.Unmarshal([]byte(tokyo.stdout(t, strings.Replace(drains, "jq=", "jq=[", 1)+".time]'")), &times))
	for _, at := range times {
		assert.WithinRange(t, at, before, time.Now())
	}
	shell(t, "scontrol update nodename=exe0002 state=drain reason='ECC|again\nand again'")
	second.await(t, `node history exe2 --summary -o 'jq=.nodes[] | "\(.drains) \(.failedJobs) \(.lastReason)"'`, "1 1 ECC|again\nand again")

	const odd = "r[1-2]n[08-11],cn[1-2]-ib,x[1-2]c[0-1]s[9-10],10.0.0.[1-2],big[99990-100010],login"
	hostlist := first.stdout(t, "node select --slurm '"+odd+"'")
	assert.Equal(t, nodeset.MustParse(odd).String(), nodeset.MustParse(shell(t, "scontrol show hostnames '"+hostlist+"'")).String())
}
