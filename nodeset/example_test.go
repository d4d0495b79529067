package nodeset_test

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
)

func ExampleParse() {
	nodes, err := nodeset.Parse("r[1-2]n[01-04]!r2n[03-04]")
	fmt.Println(nodes, nodes.Len(), err)

	_, err = nodeset.Parse("exe[9-3]")
	fmt.Println(err)
	// Output:
	// r1n[01-04],r2n[01-02] 6 <nil>
	// node set "exe[9-3]", column 5: bad range "9-3": it runs backwards; put the smaller number first
}

func ExampleOf() {
	nodes, _ := nodeset.Of("gpu2", "exe10", "gpu1", "exe9")
	fmt.Println(nodes)
	// Output: exe[9-10],gpu[1-2]
}

func ExampleResolve() {
	groups := nodeset.MapResolver{
		Default: "role",
		Sources: map[string]map[string]string{
			"role": {"compute": "exe[01-32]"},
			"rack": {"a": "exe[01-16],login1"},
		},
	}
	fmt.Println(nodeset.Resolve(context.Background(), "@compute&@rack:a", groups))
	// Output: exe[01-16] <nil>
}

func ExampleSet_All() {
	for name := range nodeset.MustParse("exe[9-10]-ib").All() {
		fmt.Println(name)
	}
	// Output:
	// exe9-ib
	// exe10-ib
}

func ExampleSet_Hostlist() {
	fmt.Println(nodeset.MustParse("r[1-2]n[1-8]").Hostlist())
	// Output: r1n[1-8],r2n[1-8]
}
