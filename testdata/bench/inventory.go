package main

import (
	"fmt"
	"io"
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
			fmt.Fprintf(w, "    - nodes: exe%05d\n      rack: R%03d\n      level: %d\n      address: 10.1.%d.%d\n      bmcAddress: 10.2.%[4]d.%[5]d\n"+
				"      macs: [\"02:00:00:00:%02[4]x:%02[5]x\"]\n", i+1, i/40+1, i%40+1, high, low)
		}
	})
	cached := b.selecting("", "--config", config, "@rack:R017")
	cached.prints, cached.times = "exe[00641-00680]\n", 1
	uncached := cached
	uncached.name, uncached.env = "clusterctl with no cache", []string{"XDG_CACHE_HOME=/dev/null"}
	c := b.compare("node select @rack:R017 with 10,000 inventory entries", 11, cached, uncached)
	atMost("seconds", c[0].wall, 0.08)
}
