package cli_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestLabDNS(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "dns-lab") {
		return
	}
	o := withInventory(t)
	t.Run("the demo asks no real server", func(t *testing.T) {
		demo := newOperator(t)
		demo.ok("--demo", "dns", "lookup", "@compute")
		demo.ok("--demo", "dns", "aliases")
		assert.Equal(t, 1, demo.run("--demo", "dns", "lookup", "exe01.hpc.test").code)
		for _, server := range []string{"", "127.0.0.1", "localhost", "db1.hpc.test"} {
			demo.refused("--demo", "dns", "lookup", "exe1", "--set", "services.dns.server="+server)
		}
		o.ok("dns", "lookup", "db1")
		var log []byte
		require.Eventually(t, func() bool {
			log, _ = os.ReadFile(lab.Path("dns.log"))
			return firstQuery.Match(log)
		}, patience, 5*time.Millisecond)
		assert.Equal(t, "db1.hpc.test", string(firstQuery.FindSubmatch(log)[1]))
	})
	t.Run("nodes", func(t *testing.T) {
		out := o.run("dns", "lookup", "db1,exe[1-3],exe09")
		assert.Equal(t, 1, out.code)
		assert.Equal(t, `NODE   NAME            ADDRESS                REVERSE                        WARNING                          ERROR
db1    db1.hpc.test    192.0.2.9              db1.hpc.test
exe01  exe01.hpc.test  192.0.2.1,2001:db8::1  exe01.hpc.test,exe01.hpc.test
exe02  exe02.hpc.test  192.0.2.22             exe02.hpc.test                 the inventory has 192.0.2.2
exe03  exe03.hpc.test  192.0.2.3              -                              192.0.2.3 has no reverse record
exe09  exe09.hpc.test  -                      -                              -                                no such name
`, out.stdout)
	})
	t.Run("a bmcAddress wins", func(t *testing.T) {
		assert.Equal(t, "exe01-bmc.hpc.test\nspare-bmc.hpc.test\n",
			o.ok("dns", "lookup", "exe[1-2]", "--bmc", "-o", "jq=.[].addresses[].reverse[]"))
	})
	t.Run("aliases", func(t *testing.T) {
		assert.Equal(t, "pool  100 \nsubmit login.hpc.test,exe01.hpc.test 2 exe01\n",
			o.ok("dns", "aliases", "--set", "services.dns={server: localhost, aliases: [submit, pool]}",
				"-o", `jq=.[] | "\(.alias) \(.cnames | join(",")) \(.addresses | length) \(.nodeset)"`))
	})
	t.Run("a server that refuses, and none", func(t *testing.T) {
		failures := map[string]string{
			"{aliases: [a.example.]}":                    "REFUSED",
			"{aliases: [login], server: '127.0.0.1:54'}": "connection refused",
		}
		for setting, want := range failures {
			out := o.run("dns", "aliases", "--set", "services.dns="+setting)
			assert.Equal(t, 1, out.code)
			assert.Contains(t, out.stdout, want)
		}
	})
}

var firstQuery = regexp.MustCompile(`query\[\w+\] (\S+)`)
