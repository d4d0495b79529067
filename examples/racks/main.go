// Racks shows package nodeset on its own: it says how a set of nodes, such as
// the failed ones of some run, is spread over the racks.
//
//	go run ./examples/racks 'exe[30-40]!exe35' @gpu
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

var groups = nodeset.MapResolver{Default: "class", Sources: map[string]map[string]string{
	"class": {"compute": "exe[1-64]", "gpu": "gpu[1-4]"},
	"rack":  {"r1": "exe[1-32]", "r2": "exe[33-64],gpu[1-4]"},
}}

func main() {
	if err := run(context.Background(), strings.Join(os.Args[1:], ",")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, expr string) error {
	nodes, err := nodeset.Resolve(ctx, expr, groups)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(groups.Sources["rack"])) {
		rack, err := nodeset.Resolve(ctx, "@rack:"+name, groups)
		if err != nil {
			return err
		}
		there := nodes.Intersect(rack)
		fmt.Printf("%s: %d of %d: %v\n", name, there.Len(), rack.Len(), there)
	}
	return nil
}
