package cli_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestDNS(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 2})
	out := o.run("dns", "lookup", "exe1,nope")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "exe0001  exe0001.demo.test  192.0.2.11  exe0001.demo.test\n")
	assert.Contains(t, out.stdout, "no such name")
	assert.Equal(t, "login01\n", o.ok("dns", "aliases", "-o", "nodeset"))
	assert.Equal(t, "localhost\n", o.ok("dns", "lookup", "exe1", "--bmc", "-o", "jq=.[].addresses[].reverse[]"))
	assert.Contains(t, o.refused("dns", "aliases", "--set", "services.dns.aliases="), "services.dns.aliases is empty")

	t.Run("a name that does not resolve outranks a node with no BMC", func(t *testing.T) {
		assert.Equal(t, 2, o.run("dns", "lookup", "login01", "--bmc").code)
		assert.Equal(t, 1, o.run("dns", "lookup", "login01,mgmt01", "--bmc", "--set",
			"naming.rules=[{match: {prefixes: [mgmt]}, bmc: 'x-{name}'}]").code)
	})
}

func TestSilentNameServer(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	flags := []string{"dns", "lookup", "exe1", "--set",
		"services.dns.server=" + silent.LocalAddr().String(), "--set", "services.dns.timeout=20ms"}

	t.Run("is exit 1", func(t *testing.T) {
		out := withInventory(t).run(flags...)
		assert.Equal(t, 1, out.code)
		assert.Contains(t, out.stdout, "no answer from the name server")
	})
	t.Run("is not asked by the demo", func(t *testing.T) {
		assert.Contains(t, newOperator(t).refused(append(flags, "--demo")...), "a simulated cluster asks only")
	})
}
