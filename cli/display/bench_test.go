package display

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// BenchmarkFrame draws a frame after 64 more targets have finished. In a ragged
// run every third fails, so the sets do not fold.
func BenchmarkFrame(b *testing.B) {
	for _, shape := range []string{"even", "ragged"} {
		for _, finished := range []int{100, 10_000} {
			b.Run(fmt.Sprintf("%s/finished=%d", shape, finished), func(b *testing.B) {
				s := newScene(b, Tree, io.Discard, environment{"LANG": "C.UTF-8"})
				step := s.command.step("exec", 20_000, 64)
				names := []string{}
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

// BenchmarkEvents is what reporting 10,000 targets costs when the work itself is nothing.
func BenchmarkEvents(b *testing.B) {
	nodes := nodeset.MustParse("exe[00001-10000]")
	for _, mode := range []Mode{None, Tree} {
		b.Run(string(mode), func(b *testing.B) {
			for b.Loop() {
				ctx := b.Context()
				if mode != None {
					ctx = progress.With(ctx, newDisplay(mode, Streams{io.Discard, io.Discard, plainUTF8.get}).Listen)
				}
				fanout.Map(ctx, nodes, fanout.Options{}, func(ctx context.Context, _ string) (bool, error) {
					progress.From(ctx).Print(progress.Stdout, "6.12.0")
					return true, nil
				})
			}
		})
	}
}
