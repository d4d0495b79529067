package record_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
)

func ExampleLog() {
	dir, err := os.MkdirTemp("", "audit")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	audit := record.Log{Dir: dir}
	gate := change.Gate{Known: nodeset.MustParse("exe[1-4]"), Audit: audit.Append}

	// The gate refuses a node that it does not know, and records that.
	request := change.Request{Verb: "power off", Nodes: nodeset.MustParse("exe9")}
	if _, err := change.Prepare[bool](ctx, gate, request, nil); err == nil {
		log.Fatal("exe9 passed the gate")
	}

	changes, err := audit.History(ctx, record.Filter{Last: 5})
	if err != nil {
		log.Fatal(err)
	}
	for _, past := range changes {
		fmt.Println(past.Action, past.Nodes, past.Phase)
	}
	// Output: power off exe9 refused
}
