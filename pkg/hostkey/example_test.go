package hostkey_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	demo := must(clustertest.Start(clustertest.Options{Nodes: 2}))
	defer demo.Close()
	_ = demo.Host("exe0002").SetFault(clustertest.ChangedKey) // as after a reinstall
	site := must(cluster.Open(ctx, cluster.Options{Paths: []string{demo.ConfigDir()}, StateDir: demo.ConfigDir(), LoopbackOnly: true}))
	defer site.Close()

	keys := must(site.HostKeys())
	nodes := nodeset.MustParse("exe[0001-0002]")
	_, err := keys.Verify(ctx, nodes)
	fmt.Println(err)

	refresh := must(keys.PlanRefresh(ctx, site.Gate(), nodes))
	for _, r := range must(refresh.Apply(ctx, change.Yes)) {
		fmt.Println(r.Node, r.Value.Effect)
	}
	// Output:
	// host key changed: exe0002
	// exe0001 unchanged
	// exe0002 replaced
}
