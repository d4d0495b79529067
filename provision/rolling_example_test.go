package provision_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/provision"
)

func ExampleRolling() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx := context.Background()
	simulated, err := clustertest.Start(clustertest.Options{RebootTime: time.Millisecond})
	check(err)
	defer simulated.Close()
	dir := simulated.ConfigDir()
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{dir}, StateDir: dir + "/state", LoopbackOnly: true})
	check(err)
	defer site.Close()

	r, err := site.Rolling(ctx, provision.RollingOptions{Task: provision.TaskReboot, User: "root", SkipIf: "uname -r | grep -q 427.42"})
	check(err)
	plan, err := r.Plan(ctx, site.Gate(), nodeset.MustParse("exe[0041-0044]"))
	check(err)
	run, err := plan.Apply(ctx, change.Yes)
	check(err)
	fmt.Println("rebooted", run.In(provision.NodeBack), "and spared", run.In(provision.NodeSkipped))
	// Output: rebooted exe0042 and spared exe[0041,0043-0044]
}
