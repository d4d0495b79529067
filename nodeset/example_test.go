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

func ExampleSet_Split() {
	fmt.Println(nodeset.MustParse("exe[01-10]").Split(3))
	// Output: [exe[01-04] exe[05-07] exe[08-10]]
}

func ExampleSet_Slice() {
	fmt.Println(nodeset.MustParse("r[1-3]n[1-4]").Slice(2, 6))
	// Output: r1n[3-4],r2n[1-2]
}

func ExampleSet_At() {
	everyOther, err := nodeset.MustParse("exe[01-06]").At("0-99/2")
	fmt.Println(everyOther, err)
	// Output: exe[01,03,05] <nil>
}

func ExampleSet_Pick() {
	fmt.Println(nodeset.MustParse("exe[0001-1024]").Pick(3).Len())
	// Output: 3
}

func ExampleSet_Contiguous() {
	for part := range nodeset.MustParse("exe[1-3,7,9-12]").Contiguous() {
		fmt.Println(part)
	}
	// Output:
	// exe[1-3]
	// exe7
	// exe[9-12]
}

func ExampleRegroup() {
	racks := map[string]nodeset.Set{
		"rack:r1": nodeset.MustParse("exe[1-4]"),
		"rack:r2": nodeset.MustParse("exe[5-8]"),
		"rack:r3": nodeset.MustParse("exe[9-12]"),
	}
	fmt.Println(nodeset.Regroup(nodeset.MustParse("exe[1-10]"), racks))
	// Output: @rack:r[1-2],exe[9-10]
}
