package main

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"
)

const largeSite = `apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: large}
spec: {}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: large}
spec:
  site: large
  groups: {sources: {rack: {attribute: rack}}}
---
apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: large}
spec:
  nodes:
`

func largeInventory(b *bench) {
	config := b.write("large.yaml", func(w io.Writer) {
		fmt.Fprint(w, largeSite)
		for i := range 10_000 {
			high, low := i/250, i%250+1
			fmt.Fprintf(w, "    - nodes: exe%05d\n", i+1)
			fmt.Fprintf(w, "      rack: R%03d\n", i/40+1)
			fmt.Fprintf(w, "      level: %d\n", i%40+1)
			fmt.Fprintf(w, "      address: 10.1.%d.%d\n", high, low)
			fmt.Fprintf(w, "      bmcAddress: 10.2.%d.%d\n", high, low)
			fmt.Fprintf(w, "      macs: [\"02:00:00:00:%02x:%02x\"]\n", high, low)
		}
	})
	cached := b.selecting("", "--config", config, "@rack:R017")
	cached.prints = "exe[00641-00680]\n"
	cached.times = 1
	uncached := cached
	uncached.name = "clusterctl with no cache"
	uncached.env = []string{"XDG_CACHE_HOME=/dev/null"}
	costs := b.compare("node select @rack:R017 with 10,000 inventory entries", 11, cached, uncached)
	atMost("seconds", costs[0].wall, 0.08)
}

func hashedHostKeys(b *bench) {
	key := strings.TrimSpace(readFile(inLab("hostkey.pub")))
	hashed := b.write("hashed", func(w io.Writer) {
		for _, i := range seeded().Perm(10_000) {
			fmt.Fprintln(w, knownhosts.HashHostname(fmt.Sprintf("exe%04d", i+1)), key)
		}
	})
	plain := sayingHi("64 plain lines", 64, b.binary, "exec", "@compute", "--", "echo", "hi")
	cached := plain
	cached.name = "10,000 hashed lines"
	cached.env = []string{"CLUSTERCTL_KNOWN_HOSTS=" + hashed}
	uncached := cached
	uncached.name = "the same with no cache"
	uncached.env = append(cached.env, "XDG_CACHE_HOME=/dev/null")
	costs := b.compare("echo hi on 64 hosts, by host key file", 5, plain, cached, uncached)
	atMost("times the plain file", costs[1].wall/costs[0].wall, 1.1)
}
