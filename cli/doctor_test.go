package cli_test

import (
	"crypto/ed25519"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh/agent"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// diagnose runs doctor, and returns its exit code and the worst check of each "role name".
func (o operator) diagnose(args ...string) (int, map[string]view.Check) {
	o.t.Helper()
	out := o.run(append([]string{"doctor", "-o", "json"}, args...)...)
	checks := map[string]view.Check{}
	for _, c := range fromJSON[[]view.Check](o.t, out.stdout) {
		assert.Equal(o.t, c.Status != "ok", c.Fix != "", "a finding, and only that, has a fix: %v", c)
		if key := c.Role + " " + c.Check; checks[key].Fix == "" {
			checks[key] = c
		}
	}
	return out.code, checks
}

func TestDoctorConnectsOnlyWhenAskedAndThenOnce(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 2})
	code, checks := o.diagnose()
	assert.Zero(t, code)
	assert.Contains(t, checks["local ssh transport"].Detail, "native (because of ssh.transport) for login, mgmt, exe[0001-0002]")
	assert.Zero(t, site.Host("login01").Connections())

	code, checks = o.diagnose("--remote")
	assert.Zero(t, code)
	assert.Contains(t, checks["login slurm.role"].Detail, "sinfo, squeue")
	assert.Equal(t, 1, site.Host("login01").Connections())
	assert.Equal(t, 1, site.Host("mgmt01").Connections())
	assert.Zero(t, site.Host("exe0001").Connections())
	assert.Empty(t, site.Changes())
	assert.NoDirExists(t, o.statePath(""))
}

func TestDoctorFindsWhatRolesLack(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 2})
	code, checks := o.diagnose("--remote", "--set", "slurm.role=mgmt")
	assert.Equal(t, 1, code)
	assert.Contains(t, checks["mgmt slurm.role"].Fix, " on mgmt01.demo.test")

	_, checks = o.diagnose("--remote", "--set", "bmc.ipmi.backend=ipmitool", "--set", "bmc.ipmi.ipmitoolPath=$(reboot)")
	assert.Equal(t, "$(reboot) is not found", checks["mgmt bmc.ipmi"].Detail)
	assert.Empty(t, site.Changes())

	require.NoError(t, site.Host("mgmt01").SetFault(clustertest.ChangedKey))
	code, checks = o.diagnose("--remote")
	assert.Equal(t, 3, code)
	assert.Contains(t, checks["mgmt login"].Fix, "hostkey refresh")
	assert.EqualValues(t, "ok", checks["login login"].Status)
}

func TestDoctorReportsTheConfiguration(t *testing.T) {
	o := newOperator(t)
	code, checks := o.diagnose()
	assert.Equal(t, 2, code)
	assert.Contains(t, checks["local configuration"].Fix, "config init")
	assert.Contains(t, checks, "local ssh transport")

	path := o.write("site.yaml", "apiVersion: clusterctl/v1alpha1\nkind: Site\nmetadata: {name: s}\nspec:\n  fanot: {}\n  safeti: {}\n")
	out := o.run("doctor", "--config", path)
	assert.Equal(t, 2, out.code)
	assert.Regexp(t,
		`failed +local +configuration +\S+site.yaml:5:3.*\nfailed .*site.yaml:6:3.*\n\nTo mend:\n.*config validate\n$`, out.stdout)
}

func TestDoctorChecksThisMachine(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	password := o.write("pass word", "x")
	require.NoError(t, os.Chmod(password, 0o644))
	code, checks := o.with("XDG_STATE_HOME="+password).diagnose("--set", "credentials.bmc.password.file="+password,
		"--set", "credentials.pdu.password.fromEnv=PDU_PASSWORD", "--set", "ssh.knownHostsFile="+filepath.Join(o.home, "none"),
		"--set", "ssh.transport=openssh", "--set", "ssh.binary=no-such-ssh")
	assert.Equal(t, 2, code)
	assert.Equal(t, "run: chmod 600 '"+password+"'", checks["local credentials.bmc.password"].Fix)
	assert.EqualValues(t, "warning", checks["local credentials.pdu.password"].Status)
	assert.EqualValues(t, "warning", checks["local state directory"].Status)
	assert.Contains(t, checks["local ssh.knownHostsFile"].Detail, "no host is trusted")
	assert.Equal(t, "no-such-ssh is not found", checks["local ssh.binary"].Detail)
}

func TestDoctorJudgesTheVersionOfSops(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 1})
	secret := o.write("secret.yaml", "apiVersion: clusterctl/v1alpha1\nkind: Secret\nmetadata: {name: vault}\n"+
		"data: {pdu: 'ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]'}\nsops: {version: 3.13.3}\n")
	statusOfVersion := map[string]string{
		"3.9.4":   "failed",
		"3.10.0":  "ok",
		"3.13.2":  "warning",
		"4.0.0":   "ok",
		"unknown": "failed",
	}
	for version, status := range statusOfVersion {
		sops := o.write("sops-"+version, "#!/bin/sh\n[ \"$2\" = --disable-version-check ] && echo sops "+version+"\n")
		require.NoError(t, os.Chmod(sops, 0o700))
		_, checks := o.diagnose("--config", site.ConfigDir(), "--config", secret,
			"--set", "credentials.pdu.password.secretRef={name: vault, key: pdu}", "--set", "workstation.sopsBinary="+sops)
		assert.EqualValues(t, status, checks["local sops"].Status, "%s: %v", version, checks)
	}
}

func TestDoctorAsksTheAgent(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	socket := filepath.Join(o.home, "agent")
	o = o.with("SSH_AUTH_SOCK=" + socket)
	found := func() string {
		code, checks := o.diagnose()
		assert.Zero(t, code)
		return checks["local ssh agent"].Detail
	}
	assert.Contains(t, found(), "does not answer")

	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	defer listener.Close()
	keys := agent.NewKeyring()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				_ = agent.ServeAgent(keys, conn)
				_ = conn.Close()
			}()
		}
	}()
	assert.Equal(t, "holds no key", found())
	require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}))
	assert.Equal(t, "holds 1 of your keys", found())
}

func TestDoctorNamesAnUnsafeStateDirectoryWithNoConfigurationToo(t *testing.T) {
	o := newOperator(t)
	require.NoError(t, os.Chmod(filepath.Dir(o.write(".local/state/clusterctl/audit.jsonl", "")), 0o777))
	code, checks := o.diagnose()
	assert.Equal(t, 2, code)
	assert.Contains(t, checks["local configuration"].Detail, "can be written by others")
}
