package statefile_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/clusterctl/clusterctl/pkg/statefile"
)

func ExampleShared() {
	top, err := os.MkdirTemp("", "team")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(top) }()
	if err := os.Chmod(top, 0o770|os.ModeSetgid); err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	repairs := statefile.NewShared(top, statefile.DefaultPatience).Sub("repairs")
	if err := repairs.Append(ctx, []byte(`{"node":"exe1"}`)); err != nil {
		log.Fatal(err)
	}

	// Each writer has a file, and a reader takes them all.
	files, err := repairs.List(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, file := range files {
		data, _, err := repairs.Read(ctx, file.Name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s", data)
	}
	// Output: {"node":"exe1"}
}
