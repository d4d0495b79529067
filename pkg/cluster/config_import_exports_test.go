package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func importCSV(text string) (cluster.Import, error) {
	return cluster.ImportCSV(strings.NewReader(text), "a.csv", "")
}

func importGenders(text string) (cluster.Import, error) {
	return cluster.ImportGenders(strings.NewReader(text), "genders", "")
}

func TestImportLeavesOutSecretsByTheirName(t *testing.T) {
	for _, name := range []string{
		"BMC Password", "API token", "secret", "snmp community", "ipmi.password", "IPMI_PASS", "bmcpass", "rootpw", "iLO PW", "Pwd",
		"passwd2", "cryptedpassword", "Passwort", "Mot de passe", "apiKey", "SSH private key", "Credentials", "cf_bmc_password",
		"SNMPv3 auth", "snmp_ro", "root hash", "PIN", "bmcPassOld",
	} {
		word := strings.ReplaceAll(name, " ", "_")
		fromCSV, err := importCSV("node," + name + ",rack\nn1,hunter2,r1\n")
		assert.JSONEq(t, `[{"nodes": "n1", "rack": "r1"}]`, importedEntries(t, fromCSV, err), name)
		assert.Equal(t, []string{fmt.Sprintf("a.csv: the column %q may hold secrets, and is left out", name)}, fromCSV.Notes)
		fromGenders, err := importGenders("n1 " + word + "=hunter2,rack=r1\nn1 " + word + "=hunter3\n")
		assert.JSONEq(t, `[{"nodes": "n1", "rack": "r1"}]`, importedEntries(t, fromGenders, err), name)
		assert.Equal(t, []string{fmt.Sprintf("genders: the attribute %q may hold secrets, and is left out", word)}, fromGenders.Notes)
	}
	harmless := []string{
		"passthrough", "Bypass", "Burn-in passed", "keyboard", "SSH public key", "BMC user", "Power", "author", "ping",
	}
	for _, name := range harmless {
		imported, err := importCSV("node," + name + "\nn1,kept\n")
		assert.Contains(t, importedEntries(t, imported, err), "kept", name)
	}
	imported, err := importGenders("n1 community,token_server\n")
	assert.Contains(t, importedEntries(t, imported, err), `"community":"true"`)
}

func TestImportLeavesOutSecretsByTheirLook(t *testing.T) {
	for _, value := range []string{
		"https://admin:hunter2@bmc1/", "admin:hunter2@192.0.2.1", `{"ipmi": {"password": "hunter2"}}`, "BMC password is hunter2",
		"$6$salt$hunter2", "-----BEGIN OPENSSH PRIVATE KEY----- hunter2", "console=ttyS0 api_token=hunter2", "-U admin -P hunter2",
	} {
		for _, header := range []string{"Comments", "BMC"} {
			imported, err := importCSV("node," + header + "\nn1,hunter3\nn2,\"" + strings.ReplaceAll(value, `"`, `""`) + "\"\n")
			assert.JSONEq(t, `[{"nodes": "n[1-2]"}]`, importedEntries(t, imported, err), value)
			assert.Contains(t, strings.Join(imported.Notes, ""), header)
		}
	}
	imported, err := importCSV("node,BMC login\nn1,admin / hunter2\n")
	assert.JSONEq(t, `[{"nodes": "n1"}]`, importedEntries(t, imported, err))
	imported, err = importGenders("n1 console=ipmi://admin:hunter2@bmc1,bmc_login=admin:hunter2\n")
	assert.JSONEq(t, `[{"nodes": "n1"}]`, importedEntries(t, imported, err))
}

func TestImportShowsNoSecretInAnError(t *testing.T) {
	refused := func(imported cluster.Import, err error) {
		t.Helper()
		require.Error(t, err, imported.YAML)
		assert.Equal(t, fault.Usage, fault.Of(err))
		assert.NotContains(t, strings.ToLower(err.Error()+strings.Join(imported.Notes, "")), "hunter")
	}
	for _, text := range []string{
		"node,ip,password\nn1,hunter2\n",
		"node,mac,password\nn1,hunter2\n",
		"node,bmc,password\nn1,hunter_2\n",
		"rack,node,password\nn1,hunter&2\n",
		"node,password,note\nn1,a,hunter2,\n",
		"node,rack,password\nn1,r1,a\nnode,password,rack\nn2,hunter2,r2\n",
		"node,rack,password\nn1,r1,a\npassword,hostname,rack\nhunter2,n2,r2\n",
		"machine,password,role\nn1,hunter2,server\nn2,hunter3,login\n",
		"n1,192.0.2.1,hunter2,server\nn2,192.0.2.2,hunter3,login\n",
		"node\nadmin:hunter2@n1\n",
	} {
		refused(importCSV(text))
	}
	malformed := []string{
		"n1 password=hunter 2", "n1 a password=hunter2", "n1 pw = hunter2", "n1 pw=a,hunter 2", "password=hunter2,a",
	}
	for _, text := range malformed {
		refused(importGenders(text))
	}
}

func TestImportCSVAddresses(t *testing.T) {
	for key, headers := range map[string][]string{
		"address":    {"IP", "ADMIN_IP", "Primary IPv4", "IPv4 Address", "primary_ip4", "Primary IP", "IP-Adresse"},
		"bmcAddress": {"BMC IP", "iDRAC IP", "iLO", "OOB IP", "iLO 5 address", "XCC", "IP (iDRAC)", "iLO/iDRAC", "oob_ip", "BMC IPv4"},
	} {
		for _, header := range headers {
			imported, err := importCSV("node," + header + "\nn1,192.0.2.1/24\n")
			assert.JSONEq(t, `[{"nodes": "n1", "`+key+`": "192.0.2.1"}]`, importedEntries(t, imported, err), header)
		}
	}
	for text, want := range map[string]string{
		"node,ip\nn1,2001:db8::1/64":                            `"address": "2001:db8::1"`,
		"node,iLO\nn1,n1-ilo":                                   `"bmcAddress": "n1-ilo"`,
		"node,iDRAC\nn1,Enterprise":                             `"attributes": {"idrac": "Enterprise"}`,
		"node,iLO\nn1,2.78":                                     `"attributes": {"ilo": "2.78"}`,
		"node,iLO,iDRAC\nn1,,192.0.2.1":                         `"bmcAddress": "192.0.2.1"`,
		"node,Admin IP,IP\nn1,192.0.2.2,192.0.2.1":              `"address": "192.0.2.1", "attributes": {"adminIp": "192.0.2.2"}`,
		"node,BMC name,BMC IP\nn1,n1-bmc,192.0.2.1":             `"bmcAddress": "192.0.2.1", "attributes": {"bmcName": "n1-bmc"}`,
		"Name,IP Address,IPv4 Address\nn1,::1/128,192.0.2.1/24": `"address": "192.0.2.1", "attributes": {"ipAddress": "::1"}`,
		"#node,mac,comments,disable\n\"n1\",\"02:00:00:00:00:01!n1|02:00:00:00:00:02!*NOIP*\",,\n\"n2\",,,\"1\"": `"macs": ["02:00:00:00:00:01", "02:00:00:00:00:02"]`,
	} {
		imported, err := importCSV(text)
		assert.JSONEq(t, `[{"nodes": "n1", `+want+`}]`, importedEntries(t, imported, err), text)
	}
	for text, want := range map[string]string{
		"node,ip\nn1,192.0.2.0/24":                "is not an IP address",
		"node,ip\nn1,192.0.2.1/33":                "is not an IP address",
		"node,ip,password\nn1,192.0.2,hunter2":    `"192.0.2" is not an IP address`,
		"node,ip,address\nn1,192.0.2.1,192.0.2.2": `"ip" and "address" both give the address`,
	} {
		_, err := importCSV(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestImportCSVChoosesTheNodesColumnByContent(t *testing.T) {
	for _, text := range []string{
		"Node,Hostname\n1,n1\n2,n2\nTotal,\n",
		"Host,Name\n192.0.2.1,n1\n192.0.2.2,n2\n",
		"Node,Name\n,n1\n,n2\n",
		"Server,Name\nn1,Login node\nn2,GPU node\n",
		"Server,Name\nR650,n1\nR650,n2\n",
		"Name,FQDN\nn1,N1.example.org\nn2,n2.example.org\n",
		"Hostname,Device\nn1,R650\nn2,R750\n",
		"Name,Device\neth0,n1\nib0,n2\n",
	} {
		imported, err := importCSV(text)
		require.NoError(t, err, text)
		assert.Equal(t, "n[1-2]", imported.Nodes.String(), text)
		assert.Contains(t, strings.Join(imported.Notes, ""), "names are taken from")
	}
	for _, rows := range []string{"a1,n1\na2,n2\n", "hv1,vm1\nhv1,vm2\n", "n1,tag1\nn 2,tag2\n", "1,2\n"} {
		_, err := importCSV("Host,Name\n" + rows)
		assert.ErrorContains(t, err, `both column 1, "Host", and column 2, "Name"`, rows)
	}
}
