package provision_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// labPlaybook has a second play that fails on its only host, whereupon Ansible leaves out the third.
const labPlaybook = `
- hosts: compute
  gather_facts: false
  tasks:
    - {name: begin, raw: "true", when: inventory_hostname != "idle"}
- hosts: exe0002
  gather_facts: false
  tasks:
    - {name: load the driver, fail: {msg: no GPU}}
- hosts: compute
  gather_facts: false
  tasks:
    - {name: finish, raw: "echo {{ inventory_hostname }} >>finished", when: inventory_hostname != "idle"}
`

const labInventory = `
[compute]
exe0001.lab ansible_host=exe0001
exe0002
exe0003
dead01
idle
[login]
spare
[rack1]
exe0003
`

func TestAnsibleInLab(t *testing.T) {
	t.Parallel()
	lab.Require(t, "ansible-playbook")
	if !lab.Enter(t, "ssh-lab 3") {
		return
	}
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	hostKeys, err := os.ReadFile(lab.Path("known_hosts"))
	require.NoError(t, err)
	configurer := &provision.Configurer{
		Runner: transport.Local{Env: append(os.Environ(), "HOME="+dir, "LC_ALL=C.UTF-8")},
		Target: transport.Target{Name: "local"},
		Ansible: &provision.Ansible{
			Playbook:       write("site.yml", labPlaybook),
			Inventory:      write("hosts", labInventory),
			Config:         write("ansible.cfg", "[defaults]\nstdout_callback = oneline\nforce_color = true\n"),
			Args:           []string{"--user=lab", "--private-key", lab.Path("id")},
			KnownHostsFile: write("the site's keys", string(hostKeys)),
			HostName:       func(node string) string { return node + ".lab" },
		},
	}
	workflow := configureOnly(configurer)
	plan := func(nodes string) (*change.Plan[fanout.Results[provision.Outcome]], error) {
		return workflow.Plan(t.Context(), change.Gate{}, nodeset.MustParse(nodes))
	}

	t.Run("the plan refuses nodes that no play is for", func(t *testing.T) {
		_, err := plan("exe0001,spare,stranger,rack1")
		assert.ErrorContains(t, err, "is for rack1,spare,stranger;")
		assert.Equal(t, fault.Usage, fault.Of(err))
	})

	t.Run("the recap decides", func(t *testing.T) {
		planned, err := plan("dead01,exe[0001-0002],idle")
		require.NoError(t, err)
		assert.NoFileExists(t, lab.Path("home/finished"))
		results, _ := planned.Apply(t.Context(), change.Yes)
		require.Len(t, results, 4)
		assert.ErrorContains(t, results[0].Err, "Ansible could not reach it: begin: ")
		assert.NoError(t, results[1].Err)
		assert.ErrorContains(t, results[2].Err, "an Ansible task failed on it: load the driver: no GPU")
		assert.ErrorContains(t, results[3].Err, "Ansible has run no task on it")
		finished, err := os.ReadFile(lab.Path("home/finished"))
		require.NoError(t, err)
		assert.Equal(t, "exe0001.lab\n", string(finished))
	})
}
