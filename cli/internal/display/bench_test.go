package display

import (
	"fmt"
	"io"
	"testing"
)

// BenchmarkFrame draws a frame after 64 more targets have finished. In a ragged
// run every third fails, so the sets do not fold.
func BenchmarkFrame(b *testing.B) {
	for _, shape := range []string{"even", "ragged"} {
		for _, finished := range []int{100, 10_000} {
			b.Run(fmt.Sprintf("%s/finished=%d", shape, finished), func(b *testing.B) {
				s := newScene(b, Tree, io.Discard, environment{"LANG": "C.UTF-8"})
				step, names := s.command.step("exec", 20_000, 64), []string{}
				for i := range finished + 64 {
					name := fmt.Sprintf("exe%05d", i)
					switch node := step.node(name); {
					case i >= finished:
					case shape == "ragged" && i%3 == 0:
						node.fail("exit 1")
					default:
						node.end()
						names = append(names, name)
					}
				}
				for b.Loop() {
					// The same names again: the work of folding them in, with a set that keeps its size.
					for _, name := range names[len(names)-64:] {
						s.model.steps[0].succeeded.add(name)
					}
					s.frame(s.now, 200, 50)
				}
			})
		}
	}
}
