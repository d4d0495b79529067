package cleanup_test

import (
	"context"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/cleanup"
)

func Example() {
	var registry cleanup.Registry
	ctx := registry.Attach(context.Background())

	// The work does this before its risky step.
	release := cleanup.Hold(ctx, "switching on again", 10*time.Second)
	withdraw := cleanup.LastWords(ctx, func() string { return "exe1 may stay off" })

	// The program does this when it is about to be killed.
	fmt.Println(registry.Held())
	fmt.Println(registry.Words())

	// Once the step is over, a kill has nothing to wait for.
	release()
	withdraw()
	registry.Wait(ctx)
	fmt.Println(registry.Words())
	// Output:
	// [switching on again] 10s
	// [exe1 may stay off]
	// []
}
