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

func atLeast(what string, value, target float64) {
	verdict(what, value, "at least", target, value >= target)
}

func atMost(what string, value, target float64) {
	verdict(what, value, "at most", target, value <= target)
}

func verdict(what string, value float64, relation string, target float64, holds bool) {
	fmt.Printf("  %-6s %s: %.3g (%s %g)\n", map[bool]string{true: "holds", false: "MISSED"}[holds], what, value, relation, target)
}
