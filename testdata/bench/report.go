package main

import (
	"fmt"
)

func show(title string, contenders []contender, costs []cost) {
	fmt.Println(title)
	for i, c := range costs {
		fmt.Printf("  %-32s %8.3f s %8.3f s CPU %6.0f MB\n", contenders[i].name, c.wall, c.cpu, c.memory)
	}
}

// atLeast prints whether value reaches the target.
func atLeast(what string, value, target float64) {
	fmt.Printf("  %-6s %s: %.3g (at least %g)\n", verdict(value >= target), what, value, target)
}

// atMost prints whether value stays within the target.
func atMost(what string, value, target float64) {
	fmt.Printf("  %-6s %s: %.3g (at most %g)\n", verdict(value <= target), what, value, target)
}

func verdict(holds bool) string {
	if holds {
		return "holds"
	}
	return "MISSED"
}
