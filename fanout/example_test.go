package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func ExampleMap() {
	readPower := func(_ context.Context, node string) (string, error) {
		if strings.HasSuffix(node, "7") {
			return "", errors.New("no answer")
		}
		return "on", nil
	}
	states := fanout.Map(context.Background(), nodeset.MustParse("exe[01-20]"), fanout.Options{Limit: 8}, readPower)
	fmt.Println(states[0].Node, states[0].Value)
	fmt.Println(states.Err())
	// Output:
	// exe01 on
	// 2 of 20 hosts failed: exe[07,17]
}

// Local stands in here for an sshclient.Client, or for a cluster's Runner.
func ExampleExec() {
	job := fanout.Job{Argv: []string{"echo", "ready"}}
	results := fanout.Exec(context.Background(), transport.Local{}, nodeset.MustParse("exe[1-4]"), job)
	for _, group := range fanout.Dedup(results) {
		fmt.Print(group.Nodes, ": ", group.First.Value.Stdout)
	}
	// Output: exe[1-4]: ready
}
