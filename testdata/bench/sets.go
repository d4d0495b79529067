package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
)

// seeded returns a generator that gives the same numbers in every run.
func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// selecting returns the contender that runs node select.
func (b *bench) selecting(stdin string, args ...string) contender {
	return contender{name: "clusterctl", stdin: stdin, argv: append([]string{b.binary, "node", "select"}, args...)}
}

// nodesetFolding returns the contender that runs ClusterShell's nodeset -f.
func nodesetFolding(stdin string, args ...string) contender {
	return contender{name: "nodeset -f", stdin: stdin, argv: append([]string{"nodeset", "-f"}, args...)}
}

// names writes a file with count of the first total names, shuffled, and returns its
// path. It checks that clusterctl folds them to a set of that size.
func (b *bench) names(count, total int, name func(i int) string) string {
	path := b.write("names", func(w io.Writer) {
		for _, i := range seeded().Perm(total)[:count] {
			fmt.Fprintln(w, name(i))
		}
	})
	argv := []string{"sh", "-c", `"$0" node select - | "$0" node select --count -`, b.binary}
	b.run(contender{name: "the fold", stdin: path, argv: argv, prints: fmt.Sprintln(count), times: 1})
	return path
}

func foldSets(b *bench) {
	must(exec.LookPath("nodeset"))
	foldMillion(b)
	foldDimensions(b)
	startUp(b)
}

func foldMillion(b *bench) {
	names := b.names(1_000_000, 1_000_000, func(i int) string { return fmt.Sprint("exe", i+1) })
	c := b.compare("fold 1,000,000 shuffled names", 1, b.selecting(names, "-"), nodesetFolding(names))
	atLeast("times faster", c[1].wall/c[0].wall, 30)
	atMost("times the memory", c[0].memory/c[1].memory, 1)
}

func foldDimensions(b *bench) {
	names := b.names(9_800, 10_000, func(i int) string {
		return fmt.Sprintf("x%dc%ds%db%dn%d", i/400, i/80%5, i/8%10, i/4%2, i%4)
	})
	c := b.compare("fold 10,000 names of five dimensions, 2% missing", 5, b.selecting(names, "-"), nodesetFolding(names))
	atLeast("times faster", c[1].wall/c[0].wall, 40)

	names = b.names(100_000, 1_000_000, func(i int) string {
		return fmt.Sprintf("r%dc%ds%dn%d", i/10_000, i/500%20, i/25%20, i%25)
	})
	c = b.compare("fold 100,000 names scattered over a million of four dimensions", 5, b.selecting(names, "-"))
	atMost("seconds", c[0].wall, 0.5)
}

// startUp shows that a huge set costs no more than starting the program.
func startUp(b *bench) {
	const huge = "exe[1-1000000]!exe[500-600]"
	theirs := b.compare(huge, 1, nodesetFolding("", huge))
	all := []contender{b.selecting("", huge), b.selecting("", "exe1", "exe2"), nodesetFolding("", "exe1", "exe2")}
	all[0].name = "clusterctl, the same"
	all[1].name = "clusterctl, exe1 exe2"
	all[2].name = "nodeset -f exe1 exe2"
	c := b.compare("start-up", 51, all...)
	fmt.Printf("  the huge set is %.0f times faster than nodeset's\n", theirs[0].wall/c[0].wall)
	atMost("times the two names, within the noise of 5%", c[0].wall/c[1].wall, 1.05)
	atLeast("times faster to start", c[2].wall/c[1].wall, 7)
}
