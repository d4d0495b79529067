package hostkey_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/hostkey"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// BenchmarkLargeFile works on simulated hosts whose keys are in a file of 10,000,
// plain or hashed. Each round has a new client, as each command does. The peer is
// ssh-keygen -F, which searches the file as each ssh does.
func BenchmarkLargeFile(b *testing.B) {
	const hosts = 10_000
	cluster, err := clustertest.Start(clustertest.Options{Nodes: hosts})
	require.NoError(b, err)
	defer cluster.Close()
	plain, err := os.ReadFile(filepath.Join(cluster.ConfigDir(), "known_hosts"))
	require.NoError(b, err)
	stranger, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize]).Public())
	require.NoError(b, err)

	for _, form := range []string{"plain", "hashed"} {
		var sound, stale strings.Builder
		var all []string
		for line := range strings.Lines(string(plain)) {
			names, key, _ := strings.Cut(line, " ")
			name, _, _ := strings.Cut(names, ",")
			old := key
			if strings.HasPrefix(name, "exe") {
				all = append(all, name)
				old = string(ssh.MarshalAuthorizedKey(stranger))
			}
			if form == "hashed" {
				name = knownhosts.HashHostname(name)
			}
			fmt.Fprint(&sound, name, " ", key)
			fmt.Fprint(&stale, name, " ", old)
		}
		file := filepath.Join(b.TempDir(), "known_hosts")
		measure := func(name, text string, count int, work func(*hostkey.Client, nodeset.Set) error) {
			b.Run(fmt.Sprintf("%s/%s/%d", form, name, count), func(b *testing.B) {
				nodes, err := nodeset.Of(all[:count]...)
				require.NoError(b, err)
				for b.Loop() {
					b.StopTimer()
					require.NoError(b, os.WriteFile(file, []byte(text), 0o600))
					b.StartTimer()
					client, err := sshclient.New(sshclient.Options{
						Include:        []string{cluster.SSHConfig()},
						KnownHostsFile: file,
						LoopbackOnly:   true,
					})
					require.NoError(b, err)
					target := func(node string) (transport.Target, error) { return transport.Target{Name: node}, nil }
					keys, err := hostkey.New(hostkey.Options{SSH: client, Target: target})
					require.NoError(b, err)
					require.NoError(b, work(keys, nodes))
					require.NoError(b, client.Close())
				}
				b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N*count), "ms/host")
			})
		}
		for _, count := range []int{1, 100, hosts} {
			measure("verify", sound.String(), count, func(k *hostkey.Client, nodes nodeset.Set) error {
				_, err := k.Verify(b.Context(), nodes)
				return err
			})
		}
		for _, count := range []int{1, 100} {
			measure("replace", stale.String(), count, func(k *hostkey.Client, nodes nodeset.Set) error {
				refresh, err := k.PlanRefresh(b.Context(), change.Gate{}, nodes)
				if err == nil {
					_, err = refresh.Apply(b.Context(), change.Yes)
				}
				return err
			})
		}
		b.Run(form+"/ssh-keygen/1", func(b *testing.B) {
			if _, err := exec.LookPath("ssh-keygen"); err != nil {
				b.Skip(err)
			}
			require.NoError(b, os.WriteFile(file, []byte(sound.String()), 0o600))
			for b.Loop() {
				require.NoError(b, exec.Command("ssh-keygen", "-F", all[0], "-f", file).Run())
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N), "ms/host")
		})
	}
}
