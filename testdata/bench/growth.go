package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// largeOutput measures the memory for output that is binary, or has no newline.
func largeOutput(b *bench) {
	const binarySize = 30 << 20
	const lineSize = 40 << 20
	const nodes = 16
	binary := make([]byte, binarySize)
	random := seeded()
	for i := range binary {
		binary[i] = byte(random.Uint32())
	}
	line := []byte(strings.Repeat("z", lineSize))
	site := must(clustertest.Start(clustertest.Options{Nodes: nodes}))
	site.Install("binary", printing(binary))
	site.Install("line", printing(line))
	exec := b.binary + " --config " + site.ConfigDir() + " exec "

	fmt.Println("exec -o json with 30 MB of binary output from one node")
	asJSON := contender{name: "exec -o json", argv: strings.Fields(exec + "exe0001 -o json -- binary")}
	atMost("MB", b.peakMemory(asJSON), 150)
	var results []struct{ Stdout string }
	check(json.Unmarshal([]byte(readFile(b.path("output"))), &results))
	if len(results) != 1 || results[0].Stdout != string([]rune(string(binary))) {
		log.Fatal("exec -o json did not print the output")
	}

	fmt.Println("exec --stream on 16 nodes that each print 40 MB with no newline")
	streamed := contender{
		name:   "exec --stream",
		argv:   []string{"sh", "-c", exec + "'exe[0001-0016]' --stream -- line | tr -cd z | wc -c"},
		prints: fmt.Sprintln(nodes * lineSize),
		times:  1,
	}
	atMost("MB", b.peakMemory(streamed), 150)
	check(site.Close())
}

// printing returns a simulated program that prints output.
func printing(output []byte) func(context.Context, clustertest.Call) int {
	return func(_ context.Context, c clustertest.Call) int {
		if _, err := c.Stdout.Write(output); err != nil {
			return 1
		}
		return 0
	}
}

// largeConfiguration measures config validate on a large inventory, and on dense YAML.
func largeConfiguration(b *bench) {
	validating := func(name, config string) contender {
		return contender{
			name: name,
			argv: []string{b.binary, "--config", config, "config", "validate"},
			env:  []string{"XDG_CACHE_HOME=/dev/null"},
		}
	}
	withEntries := func(entries int) contender {
		config := b.write(fmt.Sprint(entries, ".yaml"), func(w io.Writer) {
			fmt.Fprint(w, largeSite)
			for i := range entries {
				address := fmt.Sprintf("%d.%d.%d", i/62_500, i/250%250, i%250+1)
				fmt.Fprintf(w, "    - nodes: exe%06d\n      rack: R%04d\n      level: %d\n", i+1, i/40+1, i%40+1)
				fmt.Fprintf(w, "      address: 10.%s\n      bmcAddress: bmc-%d\n", address, i+1)
			}
		})
		return validating(fmt.Sprint(entries, " entries"), config)
	}
	costs := b.compare("config validate with inventory entries of five keys", 1, withEntries(10_000), withEntries(100_000))
	atMost("MB", costs[1].memory, 600)

	dense := validating("clusterctl", b.write("dense.yaml", func(w io.Writer) {
		fmt.Fprint(w, "[", strings.Repeat("a,", 4<<20), "a]\n")
	}))
	dense.argv = append([]string{"sh", "-c", `"$@"; test $? = 2`, "sh"}, dense.argv...)
	dense.prints = "words and signs"
	dense.times = 1
	costs = b.compare("config validate refuses 8 MB of dense YAML", 3, dense)
	atMost("seconds", costs[0].wall, 0.5)
}

// longHistory measures history --last on a short and on a long audit log.
func longHistory(b *bench) {
	const change = `{"v":1,"time":"2026-01-02T03:04:05Z","id":"%[1]d","phase":"started","nodes":"n[1-64]"}
{"v":1,"time":"2026-01-02T03:04:06Z","id":"%[1]d","phase":"finished","nodes":"n[1-64]","outcomes":{"ok":"n[1-64]"}}
`
	withLog := func(name string, size int) contender {
		b.write(name+"/clusterctl/audit.jsonl", func(w io.Writer) {
			for id := range size / len(change) {
				fmt.Fprintf(w, change, id)
			}
		})
		return contender{
			name:   name,
			argv:   []string{b.binary, "history", "--last", "5", "-o", "json"},
			env:    []string{"XDG_STATE_HOME=" + b.path(name)},
			prints: `"outcome": "ok"`,
			times:  5,
		}
	}
	costs := b.compare("history --last 5, by size of the log", 11, withLog("10 KB", 10<<10), withLog("100 MB", 100<<20))
	atMost("seconds more than with the small log", costs[1].wall-costs[0].wall, 0.03)
}

// firstPins measures bmc status when no certificate has been pinned yet.
func firstPins(b *bench) {
	const count = 10_000
	const credential = "spec: {credentials: {bmc: {username: %s, password: {file: %s}}}, " +
		"bmc: {credential: bmc, order: [redfish]}}"
	password := b.write("password", func(w io.Writer) { fmt.Fprintln(w, clustertest.BMCPassword) })
	check(os.Chmod(password, 0o600))
	config := b.write("bmcs.yaml", func(w io.Writer) {
		fmt.Fprint(w, strings.Replace(largeSite, "spec: {}", fmt.Sprintf(credential, clustertest.BMCUsername, password), 1))
		for i := range count {
			bmc := must(clustertest.StartBMC(clustertest.BMCOptions{})) // it ends with this process
			fmt.Fprintf(w, "    - {nodes: exe%d, bmcAddress: %q}\n", i+1, bmc.Addr())
		}
	})
	firstRun := func(bmcs int) cost {
		state := b.path(fmt.Sprint("state", bmcs))
		spent := b.run(contender{
			name:   "bmc status",
			argv:   []string{b.binary, "--config", config, "bmc", "status", "-n", fmt.Sprintf("exe[1-%d]", bmcs)},
			env:    []string{"XDG_STATE_HOME=" + state},
			prints: "on first sight",
			times:  1,
		})
		if pins := strings.Count(readFile(state+"/clusterctl/bmc-pins.json"), "SHA256:"); pins != bmcs {
			log.Fatalf("%d of %d certificates were pinned", pins, bmcs)
		}
		fmt.Printf("  %-32s %8.3f s %8.3f s CPU\n", fmt.Sprint(bmcs, " BMCs"), spent.wall, spent.cpu)
		return spent
	}
	fmt.Println("the first bmc status, which pins each certificate")
	firstRun(1) // which also fills the cache of the inventory
	tenth := firstRun(count / 10)
	all := firstRun(count)
	// Linear growth gives 10, and the rest is room for the noise of single runs.
	atMost("times the CPU of a tenth", all.cpu/tenth.cpu, 13)
}
