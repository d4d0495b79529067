package main

import (
	"context"
	"fmt"
)

func Example() {
	fmt.Println(run(context.Background(), "exe[30-40]!exe35,@gpu"))
	// Output:
	// r1: 3 of 32: exe[30-32]
	// r2: 11 of 36: exe[33-34,36-40],gpu[1-4]
	// <nil>
}
