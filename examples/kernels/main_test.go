package main

import (
	"context"
	"fmt"
)

func Example() {
	fmt.Println(run(context.Background()))
	// Output:
	// 32 of 64
	// 64 of 64
	// exe[0001-0041,0043-0064]: 5.14.0-427.42.1.el9_4.x86_64
	// exe0042: 5.14.0-362.24.1.el9_3.x86_64
	// <nil>
}
