package provision_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// dhcpHost is this machine as a DHCP server's host, with programs of its own first.
type dhcpHost struct {
	*provision.DHCP
	t         testing.TB
	dir       string
	calls     atomic.Int32
	inventory map[string]provision.DHCPNode
}

func newDHCPHost(t testing.TB, config string) *dhcpHost {
	h := &dhcpHost{t: t, dir: t.TempDir(), inventory: map[string]provision.DHCPNode{}}
	h.DHCP = &provision.DHCP{Runner: h, Target: transport.Target{Name: "mgmt"}, ConfigPath: h.write("dhcpd.conf", config)}
	h.Node = func(name string) provision.DHCPNode {
		node := h.inventory[name]
		node.HostName = name + ".example"
		return node
	}
	h.write("bin/getent", "#!/bin/sh\n[ \"$3\" = known.example ] || exit 2\necho '192.0.2.77 STREAM x'; echo '192.0.2.77 DGRAM'\n")
	return h
}

func (h *dhcpHost) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	h.calls.Add(1)
	return transport.Local{Env: []string{"PATH=" + h.dir + "/bin:" + os.Getenv("PATH")}}.Run(ctx, t, c)
}

func (h *dhcpHost) write(name, text string) string {
	path := filepath.Join(h.dir, name)
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(h.t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func (h *dhcpHost) know(name, address, mac string) {
	var node provision.DHCPNode
	node.Address, _ = netip.ParseAddr(address)
	if parsed, err := net.ParseMAC(mac); err == nil {
		node.MACs = append(node.MACs, parsed)
	}
	h.inventory[name] = node
	h.Nodes = h.Nodes.Union(nodeset.MustParse(name))
}

func (h *dhcpHost) config() *provision.DHCPConfig {
	config, err := h.Config(h.t.Context())
	require.NoError(h.t, err)
	return config
}

func declarationNames(declarations []provision.DHCPDeclaration) (names []string) {
	for _, d := range declarations {
		names = append(names, d.Name)
	}
	return names
}

func TestDHCPFetchesEachLevelOfIncludesInOneCall(t *testing.T) {
	var main strings.Builder
	for i := range 30 {
		fmt.Fprintf(&main, "include \"it's $(a) rack %d\";\r\n", i)
	}
	h := newDHCPHost(t, "\ufeff"+main.String())
	for i := range 30 {
		h.write(fmt.Sprint("it's $(a) rack ", i), fmt.Sprintf("\r\nhost cn%d { } # no newline", i))
	}
	config := h.config()
	require.Len(t, config.Declarations, 30)
	assert.Equal(t, "cn29 ("+h.dir+"/it's $(a) rack 29:2)", config.Declarations[29].String())
	assert.EqualValues(t, 2, h.calls.Load())
}

func TestDHCPReadsADirectoryAsDnsmasqDoes(t *testing.T) {
	h := newDHCPHost(t, "")
	for _, name := range []string{"b", "a", "c~", "d.dpkg-old", ".e", "sub/f"} {
		h.write("dnsmasq.d/"+name, "dhcp-host=192.0.2.1,"+filepath.Base(name))
	}
	h.ConfigPath = h.dir + "/dnsmasq.d/"
	assert.Equal(t, provision.Dnsmasq, h.config().Format)
	assert.Equal(t, []string{"a", "b"}, declarationNames(h.config().Declarations))
}

func TestDHCPNamesWhatItCannotRead(t *testing.T) {
	for include, want := range map[string]string{
		"gone":       "gone: No such file",
		"/dev/zero":  "not a regular file",
		"bin":        "is a directory",
		"dhcpd.conf": "circle",
	} {
		_, err := newDHCPHost(t, "\ninclude \""+include+"\";").Config(t.Context())
		assert.ErrorContains(t, err, "dhcpd.conf:2: ")
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Failed, fault.Of(err))
	}
}

func TestDHCPCachesOnlyWhatParses(t *testing.T) {
	h := newDHCPHost(t, "host a {")
	var kept []byte
	h.Cache = func(fetch func() ([]byte, error)) (_ []byte, err error) {
		if kept == nil {
			kept, err = fetch()
		}
		return kept, err
	}
	_, err := h.Config(t.Context())
	require.Error(t, err)
	h.write("dhcpd.conf", "host a { }")
	h.config()
	h.write("dhcpd.conf", "host b { }")
	assert.Equal(t, []string{"a"}, declarationNames(h.config().Declarations))
	kept = []byte(`{"v": 99}`)
	assert.Equal(t, []string{"b"}, declarationNames(h.config().Declarations))
}

func TestDHCPBootAddresses(t *testing.T) {
	h := newDHCPHost(t, `
		host cn1 { fixed-address 192.0.2.101; }
		host CN2.Example { fixed-address 192.0.2.2; }  host cn2-ib0 { fixed-address 198.51.100.2; }
		host cn3 { fixed-address known.example; }
		host cn4-ib0 { fixed-address 198.51.100.4; option host-name "cn4"; }  host cn4.ib.example { fixed-address 198.51.100.44; }
		host cn5 { fixed-address 192.0.2.5; }  host cn5.example { fixed-address 192.0.2.55; }
		host cn6 { fixed-address 192.0.2.6, 198.51.100.6; }
		host cn7 { }
		host cn8 { fixed-address unknown.example; }
		host cn9 { fixed-address 192.0.2.9; deny booting; }`)
	h.know("cn1", "192.0.2.1", "")

	addresses, err := h.BootAddresses(t.Context(), nodeset.MustParse("cn1"))
	require.NoError(t, err)
	assert.Len(t, addresses, 1)
	assert.Zero(t, h.calls.Load(), "the inventory is enough")

	addresses, err = h.BootAddresses(t.Context(), nodeset.MustParse("cn[1-10]"))
	assert.Equal(t, "map[cn1:192.0.2.1 cn2:192.0.2.2 cn3:192.0.2.77]", fmt.Sprint(addresses))
	assert.Equal(t, fault.Usage, fault.Of(err))
	for _, want := range []string{
		"cn4 has no boot address: no DHCP declaration is named after it, and cn4-ib0",
		"any of [192.0.2.5 192.0.2.55]",
		"any of [192.0.2.6 198.51.100.6]",
		"no fixed address is in cn7",
		"unknown.example, which mgmt cannot resolve",
		"told to ignore cn9",
		"cn10 has no boot address: no declaration in",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestDHCPFindsANodesInterfaces(t *testing.T) {
	h := newDHCPHost(t, "dhcp-host=cn1-ib0\ndhcp-host=cn1\ndhcp-host=cn1-2\ndhcp-host=cn1-a\ndhcp-host=cn11\ndhcp-host=cn1.bmc.example\n"+
		"dhcp-host=02:00:00:00:00:01\ndhcp-host=other,02:00:00:00:00:01\n")
	h.know("cn1", "", "02:00:00:00:00:01")
	h.know("cn1-a", "", "")
	assert.Equal(t, []string{"cn1", "cn1-ib0", "cn1.bmc.example", ""}, declarationNames(h.config().Of("cn1")))
	var all []string
	for _, host := range h.config().Hosts() {
		all = append(all, host.Node+"="+host.Declaration.Name)
	}
	assert.ElementsMatch(t, []string{
		"cn1=cn1", "cn1=cn1-ib0", "cn1=cn1.bmc.example", "cn1=", "cn1-a=cn1-a", "=cn1-2", "=cn11", "=other",
	}, all)
}

func TestDHCPGUID(t *testing.T) {
	for statement, isGUID := range map[string]bool{
		"option dhcp-client-identifier = ff:00:00:00:00:00:02:00:00:02:c9:00:02:00:5e:03:00:aa:bb:cc": true,
		"option dhcp-client-identifier ff:00:aa:bb:cc:00:03:00:20:02:00:5e:03:00:aa:bb:cc":            true,
		"option dhcp-client-identifier 20:02:00:5e:03:00:aa:bb:cc":                                    true,
		"hardware infiniband 80:00:02:08:fe:80:00:00:00:00:00:00:02:00:5e:03:00:aa:bb:cc":             true,
		"option dhcp-client-identifier ff:00:aa:bb:cc:00:03:00:01:02:00:5e:aa:bb:cc":                  false,
		`option dhcp-client-identifier "just twenty letters!"`:                                        false,
		"hardware ethernet 02:00:5e:aa:bb:cc":                                                         false,
	} {
		guid, ok := newDHCPHost(t, "host cn3-ib0 { "+statement+"; }").config().Of("cn3")[0].GUID()
		assert.Equal(t, isGUID, ok, statement)
		if ok {
			assert.Equal(t, uint64(0x02005e0300aabbcc), guid)
		}
	}
}

func TestDHCPCheck(t *testing.T) {
	h := newDHCPHost(t, `host cn1 { hardware ethernet 2:0:0:0:0:1; fixed-address 192.0.2.1; }
		host switch { hardware ethernet 2:0:0:0:1:0; fixed-address 192.0.2.200; }`)
	h.know("cn1", "192.0.2.1", "02:00:00:00:00:01")
	assert.Empty(t, h.config().Check())
	h.know("cn9", "", "")
	assert.Len(t, h.config().Check(), 1)
	assert.NoError(t, h.config().Check().Err(), "a node may do without DHCP")

	h.write("dhcpd.conf", `host cn1 { hardware ethernet 2:0:0:0:0:1; fixed-address 192.0.2.1; uid "x"; }
		host cn2 { hardware ethernet 02:00:00:00:00:01; fixed-address 192.0.2.22; uid "x"; }
		host cn3 { fixed-address 192.0.2.3, 192.0.2.22; }
		host switch { fixed-address 192.0.2.2; }`)
	h.know("cn2", "192.0.2.2", "02:00:00:00:00:02")
	h.know("cn3", "", "")
	findings := h.config().Check()
	var got []string
	for _, f := range findings {
		got = append(got, fmt.Sprint(f.Problem, " ", f.Nodes, " ", declarationNames(f.Declarations)))
	}
	assert.Equal(t, []string{
		"duplicate address cn[2-3] [cn2 cn3]", "duplicate MAC cn[1-2] [cn1 cn2]", "duplicate client identifier cn[1-2] [cn1 cn2]",
		"MAC differs cn[1-2] [cn2]", "MAC differs cn2 [cn2]", "address differs cn2 [cn2]", "address differs cn2 [switch]",
		"ambiguous address cn3 [cn3]", "undeclared cn9 []",
	}, got)
	assert.EqualError(t, findings.Err(), "the DHCP configuration has 8 problems")
}

func TestDHCPLog(t *testing.T) {
	h := newDHCPHost(t, `host cn1 { hardware ethernet 2:0:0:0:0:1; fixed-address 192.0.2.1; }  host cn1-bmc { hardware ethernet 2:0:0:0:b:1; }
		host cn2 { hardware ethernet 2:0:0:0:0:2; }  host cn3 { hardware ethernet 2:0:0:0:0:3; }`)
	log := []string{
		"Dec 31 23:59:00 cn1 dhcpd[7]: DHCPDISCOVER from 02:00:00:00:00:01 via eth0",
		"Dec 31 23:59:01 cn1 dhcpd[7]: DHCPOFFER on 192.0.2.1 to 02:00:00:00:00:01 via eth0",
		"Jan  1 00:00:01 cn1 dhclient[8]: DHCPREQUEST for 192.0.2.1 on eth1",
		"2031-01-01T00:01:00.5+02:00 cn1 dnsmasq-dhcp[9]: DHCPREQUEST(eth0) 192.0.2.10 02:00:00:00:00:02",
		"2031-01-01 00:02:00.123 INFO  [kea-dhcp4.leases/1.2] DHCP4_LEASE_ALLOC [hwtype=1 02:00:00:00:00:03], cid=[no info]: lease 192.0.2.11 has been allocated",
		"Jan  1 00:03:00 cn1 dhcpd[7]: DHCPDISCOVER from 02:00:00:00:00:99 via 192.0.2.1: no free leases",
		"Jan  1 00:04:00 cn1 dhcpd[7]: DHCPDISCOVER from 02:00:00:00:0b:01 via eth0",
	}
	const mention = "Jan  1 00:04:30 cn1 sudo[9]: ops : COMMAND=/usr/bin/journalctl -t dhcpd -g 02:00:00:00:00:01\n"
	h.LogPath = h.write("syslog", "\x00\x00"+strings.Join(log, "\n")+"\n"+mention)
	h.write("bin/date", "#!/bin/sh\necho 2031-01-01T00:05:00+0200\n")
	read := func(nodes string, lines int) (texts []string) {
		var set nodeset.Set
		if nodes != "" {
			set = nodeset.MustParse(nodes)
		}
		got, err := h.Log(t.Context(), set, lines)
		require.NoError(t, err)
		for _, line := range got {
			texts = append(texts, line.Text)
		}
		return texts
	}
	assert.Len(t, read("", 100), 6)
	assert.Equal(t, log[5:], read("", 2))
	assert.Equal(t, []string{log[0], log[1], log[6]}, read("cn1", 100))
	assert.Equal(t, []string{log[4], log[6]}, read("cn[1-300]", 2))
	assert.Empty(t, read("cn4", 100))

	last, err := h.LastRequests(t.Context(), nodeset.MustParse("cn[1-4]"))
	require.NoError(t, err)
	times := map[string]string{}
	for node, at := range last {
		times[node] = at.UTC().Format(time.DateTime)
	}
	assert.Equal(t, map[string]string{"cn1": "2030-12-31 21:59:00", "cn2": "2030-12-31 22:01:00", "cn3": "2030-12-31 22:02:00"}, times)

	h.LogPath = ""
	h.write("bin/journalctl", "#!/bin/sh\ncase $* in *short-iso*) echo '2031-01-01T00:00:00+0200 mgmt dhcpd[7]: Wrote 0 leases';; esac\n")
	assert.Len(t, read("", 100), 1)
	h.LogPath = h.dir + "/gone"
	_, err = h.Log(t.Context(), nodeset.Set{}, 1)
	assert.ErrorContains(t, err, "No such file")
}

func TestDHCPCaptureTakesOnlyAnInterface(t *testing.T) {
	server := &provision.DHCP{Interface: "eth1"}
	command, err := server.Capture("")
	require.NoError(t, err)
	assert.Contains(t, strings.Join(command.Argv, " "), "-i eth1 ")
	_, err = server.Capture("-w/etc/passwd")
	assert.Equal(t, fault.Usage, fault.Of(err))
}

// BenchmarkDHCP20000Hosts includes the local shell that stands in for the server.
func BenchmarkDHCP20000Hosts(b *testing.B) {
	const hosts = 20_000
	var text strings.Builder
	for i := range hosts {
		fmt.Fprintf(&text, "host cn%[1]d {\n  hardware ethernet 02:00:00:00:%02[2]x:%02[3]x;\n  fixed-address 10.0.%[2]d.%[3]d;\n}\n",
			i, i>>8, i&0xff)
	}
	h := newDHCPHost(b, `key omapi { secret "eA=="; }`+"\n"+text.String())
	h.Nodes = nodeset.MustParse("cn[0-19999]")
	b.Run("fetch and parse", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, h.config().Declarations, hosts)
		}
	})
	config := h.config()
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			require.Empty(b, config.Check())
		}
	})
}

func TestOversizedDHCPFileIsNotReadInPart(t *testing.T) {
	// Without its carriage returns, what is read of it would be within the limit.
	h := newDHCPHost(t, "authoritative;\r\n\r\n#")
	require.NoError(t, os.Truncate(h.ConfigPath, 129<<20))
	_, err := h.Config(t.Context())
	assert.ErrorContains(t, err, "larger than 128 MiB")
}

func TestAnUndeclaredNodeHasFailed(t *testing.T) {
	h := newDHCPHost(t, "host cn1 { fixed-address 192.0.2.1; }")
	config := h.config()
	_, err := config.HostsOf(nodeset.MustParse("cn1"))
	require.NoError(t, err)

	hosts, err := config.HostsOf(nodeset.MustParse("cn[1-3]"))
	assert.EqualError(t, err, h.ConfigPath+" has no declaration for cn[2-3]")
	require.Len(t, hosts, 1)
	assert.Equal(t, "cn1", hosts[0].Node)
}
