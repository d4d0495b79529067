package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const ansibleListing = `{
	"_meta": {"hostvars": {
		"N1": {"ansible_host": "192.0.2.1", "ipmi_ip": "192.0.2.101", "mac": "02-00-00-00-00-01", "rack": "r1", "cores": 64,
			"disks": ["sda", "sdb"], "motd": {"__ansible_unsafe": "{{ hi }}"}, "gpu": "a100", "spare": null,
			"ansible_user": "ops", "ansible_become_pass": "hunter2", "licence": {"__ansible_vault": "$ANSIBLE_VAULT;hunter2"},
			"vault_x": "hunter2", "mirror": "https://ops:hunter2@mirror.example.org", "users": [{"password": "hunter2"}],
			"ntp": "{{ site_ntp }}"},
		"n2": {"ansible_host": "192.0.2.9", "mirror": "plain"},
		"n3": {"ansible_host": "192.0.2.9"}
	}},
	"all": {"children": ["ungrouped", "batch", "empty"]},
	"batch": {"children": ["gpu", "batch"], "hosts": ["n2"]},
	"gpu": {"hosts": ["N1"]},
	"ungrouped": {"hosts": ["n3", "bare"]}
}`

func TestImportAnsible(t *testing.T) {
	imported, err := cluster.ImportAnsible(strings.NewReader(ansibleListing), "list", "")
	require.NoError(t, err)
	assert.NotContains(t, imported.YAML+strings.Join(imported.Notes, ""), "hunter2")
	for _, name := range []string{"ansible_user", "ansible_become_pass", "licence", "vault_x", "mirror", "users", "ntp"} {
		assert.Contains(t, strings.Join(imported.Notes, "\n"), `the variable "`+name+`"`)
	}

	// The comment at the end works in a Cluster as it is.
	_, comment, _ := strings.Cut(imported.YAML, "Cluster:\n")
	documents := strings.Split(paperSite, "  groups:\n")[0] + strings.ReplaceAll(comment, "#", "")
	site := newHome(t, documents, imported.YAML).open()
	assertSelects(t, site, map[string]string{"@batch": "n[1-2]", "@gpu": "n1"})
	assert.Equal(t, "bare,n[1-3]", site.Nodes().String())

	n1, _ := site.Node("n1")
	assert.Equal(t, "192.0.2.1", n1.Address.String())
	assert.Equal(t, "192.0.2.101", n1.BMC)
	require.Len(t, n1.MACs, 1)
	assert.Equal(t, "02:00:00:00:00:01", n1.MACs[0].String())
	assert.Equal(t, map[string]string{
		"rack": "r1", "cores": "64", "disks": "sda,sdb", "motd": "{{ hi }}", "gpu": "a100", "batch": "true",
	}, n1.Attributes)

	// An address that two hosts share identifies neither.
	n3, _ := site.Node("n3")
	assert.False(t, n3.Address.IsValid())
	assert.Equal(t, map[string]string{"ansible_host": "192.0.2.9"}, n3.Attributes)
}

func TestImportAnsibleTellsSecretsFromOtherValues(t *testing.T) {
	isImported := func(variable string) bool {
		listing := `{"_meta": {"hostvars": {"n1": {` + variable + `}}}}`
		imported, err := cluster.ImportAnsible(strings.NewReader(listing), "list", "")
		require.NoError(t, err)
		return strings.Contains(imported.YAML, "attributes:")
	}
	for _, secret := range []string{
		`"ldap_default_authtok": "x"`, `"ipmi_kg": "x"`, `"db_vault": "x"`, `"alert_webhook": "x"`,
		`"a": "-I lanplus -P x"`, `"a": ["-U", "admin", "-P", "x"]`, `"a": "-uroot -px"`, `"a": "-u admin:x"`, `"a": "U:admin,P:x"`,
		`"a": "Bearer x"`, `"a": "https://files.example.org/?sig=x"`, `"a": "{SSHA}x"`, `"a": "grub.pbkdf2.sha512.10000.A.B"`,
		`"a": "eyJhIjoxfQ.eyJiIjoyfQ.eA"`, `"a": "glpat-x"`, `"a": "` + strings.Repeat("Ab3/", 10) + `Ab3="`,
	} {
		assert.False(t, isImported(secret), secret)
	}
	for _, plain := range []string{
		`"weight_kg": 20`, `"a": "Basic support"`, `"a": "NVIDIA A100-PCIE-40GB"`, `"a": "ssh -p 22"`, `"a": ["gpu", "E5-2690-P"]`,
		`"a": "` + strings.Repeat("0f", 32) + `"`, `"a": "console=ttyS0,115200"`,
	} {
		assert.True(t, isImported(plain), plain)
	}
}

func TestImportAnsibleRefusesOtherFiles(t *testing.T) {
	for text, cause := range map[string]string{
		"[gpu]\nn1 password=hunter2\n":                           "ansible-inventory -i INVENTORY --list",
		`{"all": {"hosts": {"n1": {"pw": "hunter2"}}}}`:          "ansible-inventory -i INVENTORY --list",
		`{"_meta": {}, "gpu": {"vars": {"pw": "hunter2"}}}`:      "groups have variables",
		`{"_meta": {}, "gpu": {"hosts": ["n[1-4]"]}}`:            `"n[1-4]" is no host name`,
		`{"_meta": {}, "gpu": {"hosts": ["n1", "N1"]}}`:          "differs only in its letter case",
		`{"_meta": {}, "all": {"children": ["ungrouped", "a"]}}`: "list names no node",
	} {
		_, err := cluster.ImportAnsible(strings.NewReader(text), "list", "")
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
}
