package cli_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// dhcpServers serve exe0002 on the link srv0. In all texts, HERE is their directory.
var dhcpServers = map[string]struct{ main, included, start string }{
	"isc": {
		`filename "global.efi"; include "HERE/included";
		subnet 192.0.2.0 netmask 255.255.255.0 { filename "node.efi"; next-server 192.0.2.250; }`,
		`group { next-server 192.0.2.251; host exe0002 { hardware ethernet 2:0:0:0:0:2; fixed-address 192.0.2.12; } }`,
		"touch leases; exec dhcpd -4 -d --no-pid -cf main -lf leases srv0 2>log",
	},
	"kea": {
		`{"Dhcp4": {"interfaces-config": {"interfaces": ["srv0"]}, "lease-database": {"type": "memfile", "persist": false},
		"boot-file-name": "global.efi", "next-server": "192.0.2.251",
		"subnet4": [{"id": 1, "subnet": "192.0.2.0/24", "boot-file-name": "node.efi", "reservations": <?include "HERE/included"?>}],
		"loggers": [{"name": "kea-dhcp4", "severity": "INFO", "output_options": [{"output": "stdout"}]}]}}`,
		`[{"hostname": "exe0002", "hw-address": "02:00:00:00:00:02", "ip-address": "192.0.2.12"}] // the only one`,
		"KEA_PIDFILE_DIR=HERE KEA_LOCKFILE_DIR=none exec kea-dhcp4 -c main >log",
	},
	"dnsmasq": {
		"port=0\ninterface=srv0\ndhcp-range=192.0.2.0,static\ndhcp-no-override\ndhcp-hostsfile=HERE/included\n" +
			"dhcp-boot=tag:node,node.efi,,192.0.2.251\ndhcp-boot=global.efi\n",
		"02:00:00:00:00:02,set:node,exe0002,192.0.2.12\n",
		"exec dnsmasq -k -C main -u root --pid-file= --dhcp-leasefile=HERE/leases --log-facility=HERE/log",
	},
}

// TestLabDHCP compares what is read over ssh with what real servers tell a real client.
func TestLabDHCP(t *testing.T) {
	lab.Require(t, "dhcpd", "kea-dhcp4", "dnsmasq", "busybox", "tcpdump", "sudo")
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	allowLabSudo(t)
	labShell(t, `ip link add srv0 type veth peer name node0 address 02:00:00:00:00:02
		ip address add 192.0.2.1/24 dev srv0; ip link set srv0 up; ip link set node0 up
		printf '#!/bin/sh\n[ $1 != bound ] || echo "got $ip $boot_file$bootfile $siaddr"\n' >report; chmod +x report`)
	ask := func(t *testing.T) string {
		return labShell(t, "busybox udhcpc -i node0 -B -f -q -n -t 60 -T 1 -s ./report 2>/dev/null | grep ^got")
	}

	for format, server := range dhcpServers {
		t.Run(format, func(t *testing.T) {
			dir := lab.Path(format)
			inDir := strings.NewReplacer("HERE", dir).Replace
			require.NoError(t, os.Mkdir(dir, 0o755))
			require.NoError(t, os.WriteFile(dir+"/main", []byte(inDir(server.main)), 0o644))
			require.NoError(t, os.WriteFile(dir+"/included", []byte(inDir(server.included)), 0o644))
			daemon := exec.CommandContext(t.Context(), "sh", "-c", inDir(server.start))
			daemon.Dir = dir
			require.NoError(t, daemon.Start())
			t.Cleanup(func() { _ = daemon.Wait() }) // the end of the context has killed it

			o := inLab(t)
			settings := []string{"services.dhcp={role: login, configPath: " + dir + "/main, logPath: " + dir + "/log}",
				"hosts.login.sudo=true"}
			dhcp := func(args ...string) []string {
				return append([]string{"dhcp", "--set", settings[0], "--set", settings[1]}, args...)
			}
			before := time.Now().Truncate(time.Second)
			assert.Equal(t, "got 192.0.2.12 node.efi 192.0.2.251\n", ask(t))
			assert.Equal(t, "got 192.0.2.12 node.efi 192.0.2.251\n",
				o.ok(dhcp("hosts", "exe2", "-o", `jq=.[] | ["got"] + .addresses + .bootFiles + .nextServers | join(" ")`)...))
			assert.Equal(t, format+"\n", o.ok(dhcp("config", "-o", "jq=.format")...))
			o.ok(dhcp("check")...)
			require.Eventually(t, func() bool {
				return strings.Contains(o.run(dhcp("log", "exe2")...).stdout, "192.0.2.12")
			}, patience, 50*time.Millisecond)
			assert.Empty(t, o.ok(dhcp("log", "exe1")...))

			site, err := cluster.Open(t.Context(), cluster.Options{Env: o.env, Set: settings})
			require.NoError(t, err)
			defer site.Close()
			reader, err := site.DHCP()
			require.NoError(t, err)
			addresses, err := reader.BootAddresses(t.Context(), nodeset.MustParse("exe0002"))
			require.NoError(t, err)
			assert.Equal(t, "192.0.2.12", addresses["exe0002"].String())
			if format != "isc" { // it leaves the stamps to syslog
				last, err := reader.LastRequests(t.Context(), nodeset.MustParse("exe[0001-0002]"))
				require.NoError(t, err)
				assert.Len(t, last, 1)
				assert.WithinRange(t, last["exe0002"], before, time.Now())
				return
			}

			require.NoError(t, os.Chmod(dir+"/included", 0o600))
			assert.Contains(t, o.run("dhcp", "hosts", "--set", settings[0]).stderr, "Permission denied; let the role's account read it")

			var stdout, stderr termtest.Buffer
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			code := make(chan int, 1)
			go func() {
				code <- cli.Run(ctx, dhcp("capture", "-i", "srv0"), cli.Env{Stdout: &stdout, Stderr: &stderr, Environ: o.env})
			}()
			require.Eventually(t, func() bool {
				return strings.Contains(stderr.String(), "listening on srv0")
			}, patience, 10*time.Millisecond, &stderr)
			ask(t)
			require.Eventually(t, func() bool {
				return strings.Contains(stdout.String(), `file "node.efi"`)
			}, patience, 10*time.Millisecond)
			interrupt()
			assert.Equal(t, 130, <-code)
		})
	}
}
