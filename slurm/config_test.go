package slurm_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// withoutController returns a client of this machine that finds slurm.conf among the files.
// Its scontrol is a stand-in that gives only its version.
func withoutController(t *testing.T, files map[string]string) *slurm.Client {
	dir := t.TempDir()
	files["scontrol"] = "#!/bin/sh\n[ \"$1\" = --version ] && echo slurm 24.05.3 && exit\necho 'connect failure' >&2\nexit 1\n"
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	}
	env := []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "SLURM_CONF=" + filepath.Join(dir, "slurm.conf")}
	return clientOf(transport.Local{Env: env})
}

func TestConfigFromFiles(t *testing.T) {
	config, err := withoutController(t, map[string]string{
		"slurm.conf": `clustername=Big
			# Prolog=/commented/out
			SlurmUser = slurm
			INCLUDE %c/hooks.conf
			PrivateData=Jobs,Nodes # not usage
			SuspendProgram=/sbin/suspend
			PartitionName=always Nodes=ALL
			PartitionName=DEFAULT SuspendTime=600
			PartitionName=cloud Nodes=ALL
			PartitionName=never Nodes=ALL \
				SuspendTime=INFINITE
			SlurmctldParameters=enable_configless,rl_enable,rl_bucket_size=50`,
		"big/hooks.conf": "Prolog=/a\r\nProlog=\"/b c\"\nSrunProlog=none\ninclude task.conf\n",
		"big/task.conf":  `TaskEpilog=/d\#1`,
	}).Config(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "slurm.conf", filepath.Base(config.File))
	assert.Equal(t, "24.05.3", config.Version.String())
	assert.Equal(t, "slurm", config.SlurmUser)
	assert.Equal(t, "Prolog /a, Prolog /b c, TaskEpilog /d#1", config.Hooks.String())
	assert.Equal(t, []string{"jobs", "nodes"}, config.PrivateData)
	assert.Equal(t, slurm.RateLimit{Bucket: 50, Refill: 2, Period: time.Second}, config.RateLimit)
	assert.True(t, config.PowerSaving.Enabled())
	assert.Equal(t, slurm.Unlimited, config.PowerSaving.SuspendTime)
	times := map[string]time.Duration{"cloud": 10 * time.Minute, "never": slurm.Unlimited}
	assert.Equal(t, times, config.PowerSaving.PartitionSuspendTimes)
}

func TestAnIncompleteFileIsNoSiteWithoutHooks(t *testing.T) {
	for text, cause := range map[string]string{
		"ClusterName=a\nInclude absent.conf\n": "No such file",
		"ClusterName=a\nInclude slurm.conf\n":  "form a loop",
		"":                                     "has no ClusterName",
	} {
		_, err := withoutController(t, map[string]string{"slurm.conf": text}).StepHooks(t.Context())
		require.ErrorContains(t, err, "connect failure; and slurm.conf cannot be read")
		require.ErrorContains(t, err, cause)
	}
}

func TestACliFilterIsAHookOfAStep(t *testing.T) {
	for setting, want := range map[string]string{
		"CliFilterPlugins=lua,syslog":      "CliFilterPlugins lua,syslog",
		"clifilterplugins=cli_filter/lua":  "CliFilterPlugins cli_filter/lua",
		"CliFilterPlugins=none":            "",
		"CliFilterPlugins=cli_filter/none": "",
		"Epilog=/a\nEpilogSlurmctld=/b":    "",
	} {
		files := map[string]string{"slurm.conf": "ClusterName=a\n" + setting + "\n"}
		hooks, err := withoutController(t, files).StepHooks(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, hooks.String(), setting)
	}
}

func TestTheControllersCliFilterIsAHookOfAStep(t *testing.T) {
	for shown, want := range map[string]string{"lua": "CliFilterPlugins lua", "(null)": ""} {
		client := scripted(func(argv []string) answer {
			if argv[0] == "scontrol" {
				return answer{out: "ClusterName = lab\nCliFilterPlugins        = " + shown + "\n"}
			}
			return answer{exit: 1, said: "none was found; set SLURM_CONF"}
		}).client()
		hooks, err := client.StepHooks(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, hooks.String())
	}
}

// A privateSite has the idle node cn1, whose NodeAddr is an address, and PrivateData=jobs.
type privateSite struct {
	id    string // what id prints
	users answer // of the controller's list of users
	calls int
}

func (p *privateSite) answer(argv []string) answer {
	p.calls++
	switch command := strings.Join(argv, " "); {
	case strings.Contains(command, "show config"):
		return answer{out: "ClusterName = lab\nPrivateData = jobs\nSlurmUser = slurm(64030)\n"}
	case strings.HasSuffix(command, " id"):
		return answer{out: p.id}
	case strings.Contains(command, "assoc_mgr"):
		return p.users
	case strings.Contains(command, "NodeHost"):
		return answer{out: "cn1¦cn1¦192.0.2.1¦\n"}
	case strings.Contains(command, "show node"):
		return answer{out: "NodeName=cn1 NodeAddr=192.0.2.1 NodeHostName=cn1\n"}
	case argv[0] == "sinfo":
		return answer{out: nodeRow("cn1", "idle", "none")}
	}
	return answer{}
}

func TestOnlyAnOperatorCanRuleOutPrivateJobs(t *testing.T) {
	const ordinary = "uid=1000(user01) gid=1000(user01)\n"
	level := func(user, level string) answer {
		return answer{out: "UserName=" + user + " DefAccount=proj AdminLevel=" + level + "\n"}
	}
	for name, c := range map[string]struct {
		site    privateSite
		refusal string
	}{
		"root":          {site: privateSite{id: "uid=0(root) gid=0(root)\n"}},
		"SlurmUser":     {site: privateSite{id: "uid=64030(slurm) gid=0(root)\n"}},
		"an operator":   {site: privateSite{id: ordinary, users: level("user01(1000)", "Operator")}},
		"no level":      {privateSite{id: ordinary, users: level("user01(1000)", "None")}, "PrivateData hides"},
		"someone else":  {privateSite{id: ordinary, users: level("user02(1001)", "Operator")}, "PrivateData hides"},
		"no accounting": {privateSite{id: ordinary}, "PrivateData hides"},
		"no name":       {privateSite{id: "uid=1000 gid=1000\n"}, "PrivateData hides"},
		"no answer":     {privateSite{id: ordinary, users: answer{exit: 1, said: "Socket timed out"}}, "Slurm cannot say"},
	} {
		_, err := slurm.JobCheck{Client: scripted(c.site.answer).client()}.Check(t.Context(), set("cn1"))
		if c.refusal == "" {
			require.NoError(t, err, name)
			continue
		}
		require.ErrorContains(t, err, c.refusal, name)
		assert.Equal(t, fault.Usage, fault.Of(err), name)
	}
}

func TestStatusFindsAMachineByItsAddressAndThenPollsCheaply(t *testing.T) {
	site := &privateSite{id: "uid=0(root)\n"}
	addresses := map[string][]string{"exe1": {"192.0.2.1"}, "exe2": {"192.0.2.2"}, "exe3": {"cn1.site.test"}}
	client := clientWith(slurm.Options{
		Runner:    scripted(site.answer),
		Target:    login,
		Addresses: func(machine string) []string { return addresses[machine] },
	})
	status, err := client.Status(t.Context(), set("exe[1-3]"))
	require.NoError(t, err)
	assert.Len(t, status.Aliases, 2)
	assert.Equal(t, "cn1", status.Aliases["exe1"].String())
	assert.Equal(t, "cn1", status.Aliases["exe3"].String())
	assert.Empty(t, status.Nodes)

	site.calls = 0
	_, err = client.Status(t.Context(), set("exe[1-3]"))
	require.NoError(t, err)
	assert.Equal(t, 2, site.calls, "sinfo and squeue")
}
