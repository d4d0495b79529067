package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

const simulatedNodes = 10_000

// simulate serves a cluster from a process of its own, so that its cost is not
// counted. It answers each line of stdin with the jump host's connections so far.
func simulate([]string) {
	site := must(clustertest.Start(clustertest.Options{Nodes: simulatedNodes}))
	site.Install("report", func(_ context.Context, c clustertest.Call) int {
		fmt.Fprint(c.Stdout, strings.Repeat(strings.Repeat("x", 63)+"\n", 64))
		return 0
	})
	fmt.Println(site.ConfigDir())
	questions := bufio.NewScanner(os.Stdin)
	for questions.Scan() {
		fmt.Println(site.Host("gateway").Connections())
	}
	check(site.Close())
}

func execSimulated(b *bench) {
	server := exec.Command(self(), "-simulate")
	ask := must(server.StdinPipe())
	answers := bufio.NewScanner(must(server.StdoutPipe()))
	check(server.Start())
	answer := func() string {
		answers.Scan()
		return answers.Text()
	}
	connections := func() float64 {
		must(io.WriteString(ask, "\n"))
		return must(strconv.ParseFloat(answer(), 64))
	}
	config := answer()
	on := func(nodes int) contender {
		set := fmt.Sprintf("exe[1-%d]", nodes)
		return contender{
			name:   fmt.Sprint(nodes, " nodes"),
			prints: fmt.Sprintf("(%d): ok", nodes),
			times:  1,
			argv:   []string{b.binary, "--config", config, "exec", set, "--fanout", "64", "-b", "--", "report"},
		}
	}
	const title = "exec -b with 4 KB of equal output, behind one jump host, 64 at once"
	costs := b.compare(title, 3, on(simulatedNodes/10), on(simulatedNodes))
	tenth, all := costs[0], costs[1]
	atMost("MB", all.memory, 200)
	atMost("times the CPU of a tenth", all.cpu/tenth.cpu, 11)
	before := connections()
	b.run(on(simulatedNodes))
	atMost("connections to the jump host", connections()-before, 3)
	check(ask.Close())
	check(server.Wait())
}
