package display_test

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/cli/display"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

func ExampleShow() {
	ctx, shown := display.Show(context.Background(), "measure")
	defer shown.Close()

	measure := func(_ context.Context, node string) (int, error) { return len(node), nil }
	results := fanout.Map(ctx, nodeset.MustParse("exe[01-64]"), fanout.Options{Name: "names"}, measure)
	fmt.Fprintln(shown.Stdout(), len(results), "nodes,", results.Failed().Len(), "failed")
	// Output: 64 nodes, 0 failed
}
