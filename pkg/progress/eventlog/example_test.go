package eventlog_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/progress/eventlog"
)

func Example() {
	var file bytes.Buffer
	log := eventlog.New(&file, eventlog.Options{})
	ctx := progress.With(context.Background(), log.Listen)
	fanout.Map(ctx, nodeset.MustParse("exe1"), fanout.Options{Name: "ping"}, func(context.Context, string) (bool, error) {
		return true, nil
	})
	if err := log.Close(); err != nil {
		fmt.Println(err)
	}

	for lines := json.NewDecoder(&file); lines.More(); {
		var line struct{ Type, Name string }
		if lines.Decode(&line) == nil && line.Type != "trace" {
			fmt.Println(line.Type, line.Name)
		}
	}
	// Output:
	// start ping
	// start exe1
	// run exe1
	// end exe1
	// end ping
}
