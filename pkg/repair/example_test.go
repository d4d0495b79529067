package repair_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/repair"
)

// A repair with a check of the program's own, beside the site's.
func ExampleRepair_Plan() {
	ctx := context.Background()
	demo, err := clustertest.Start(clustertest.Options{WantRepair: true, RebootTime: time.Millisecond})
	if err != nil {
		log.Panic(err)
	}
	defer demo.Close()
	dir := demo.ConfigDir()
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true})
	if err != nil {
		log.Panic(err)
	}
	defer site.Close()

	accounts := check.Check{Name: "accounts", Script: "grep -q demo /etc/passwd", Remedy: check.Reboot}
	r := repair.Repair{Site: site, Options: repair.Options{User: "root", Checks: []check.Check{accounts}}}
	plan, err := r.Plan(ctx, nodeset.MustParse("exe[0001-0064]"))
	if err != nil {
		log.Panic(err)
	}
	result, _ := plan.Apply(ctx, change.Yes) // each node has its own error too
	for _, n := range result.Nodes {
		fmt.Println(n.Name, n.Tried, n.Outcome)
	}
	// Output:
	// exe0013 [check] left drained
	// exe0021 [check power-cycle] resumed
	// exe0034 [check] resumed
	// exe0060 [] left alone
	// exe0063 [check reboot] resumed
}
