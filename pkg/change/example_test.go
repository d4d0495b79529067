package change_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

func Example() {
	ctx := context.Background()
	gate := change.Gate{Known: nodeset.MustParse("exe[1-8]"), CountAbove: 8}
	planWipe := func(_ context.Context, nodes nodeset.Set) (change.Work[int], error) {
		wipe := func(context.Context) (int, error) { return nodes.Len(), nil }
		return change.Work[int]{Do: wipe}, nil
	}
	prepare := func(set string) (*change.Plan[int], error) {
		request := change.Request{Verb: "wipe", Nodes: nodeset.MustParse(set)}
		return change.Prepare(ctx, gate, request, planWipe)
	}
	_, err := prepare("exe[8-9]")
	fmt.Println(err)

	plan, err := prepare("exe[1-2]")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Apply(ctx, func(_ context.Context, p change.Preview) error {
		fmt.Println("About to", p)
		fmt.Println(p.Question())
		return p.Answer("y")
	}))
	// Output:
	// refused: exe9 is not in the inventory; check the set
	// About to wipe 2 hosts: exe[1-2]
	// Continue? [y/N]
	// 2 <nil>
}
