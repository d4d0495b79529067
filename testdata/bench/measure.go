package main

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A bench is the setting of one benchmark.
type bench struct {
	binary string // the clusterctl to measure
	dir    string // for temporary files
}

// A contender is one way to do the work.
type contender struct {
	name  string
	argv  []string
	env   []string
	stdin string // the path of a file
	// The output must hold the text prints as often as times says, or the benchmark fails.
	prints string
	times  int
	// before is called ahead of each run, and is not timed.
	before func()
}

// A cost is what one run took.
type cost struct {
	wall   float64 // seconds
	cpu    float64 // seconds, including those of child processes
	memory float64 // megabytes at the peak
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// write creates a temporary file and returns its path.
func (b *bench) write(name string, content func(w io.Writer)) string {
	check(os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	file := must(os.Create(b.path(name)))
	w := bufio.NewWriter(file)
	content(w)
	check(w.Flush())
	check(file.Close())
	return file.Name()
}

// run runs a contender once and returns its times. It ends the program if the
// contender does not do the work.
func (b *bench) run(c contender) cost {
	if c.before != nil {
		c.before()
	}
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	output := must(os.Create(b.path("output")))
	defer output.Close()
	cmd.Env = append(os.Environ(), c.env...)
	cmd.Stdout = output
	cmd.Stderr = output
	if c.stdin != "" {
		stdin := must(os.Open(c.stdin))
		defer stdin.Close()
		cmd.Stdin = stdin
	}
	began := time.Now()
	err := cmd.Run()
	spent := cost{
		wall: time.Since(began).Seconds(),
		cpu:  (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
	}
	printed := must(os.ReadFile(output.Name()))
	printedRight := c.prints == "" || bytes.Count(printed, []byte(c.prints)) == c.times
	if err != nil || !printedRight {
		log.Fatalf("%s did not do the work (%v):\n%.2000s", c.name, err, printed)
	}
	return spent
}

// peakMemory runs a contender once and returns its peak memory in megabytes. GNU time
// measures it, because a child of this process would start with this process's peak.
func (b *bench) peakMemory(c contender) float64 {
	report := b.path("peak")
	c.argv = append([]string{"time", "-o", report, "-f", "%M"}, c.argv...)
	b.run(c)
	text := strings.TrimSpace(readFile(report))
	kilobytes := must(strconv.ParseFloat(text, 64))
	return kilobytes / 1024
}

func readFile(path string) string { return string(must(os.ReadFile(path))) }

// measure returns the cost of each contender. Each runs once to warm up and once for
// its memory. Then they take turns for the given number of runs, whose medians count.
func (b *bench) measure(runs int, contenders ...contender) []cost {
	walls := make([][]float64, len(contenders))
	cpus := make([][]float64, len(contenders))
	costs := make([]cost, len(contenders))
	for i, c := range contenders {
		b.run(c)
		costs[i].memory = b.peakMemory(c)
	}
	for range runs {
		for i, c := range contenders {
			spent := b.run(c)
			walls[i] = append(walls[i], spent.wall)
			cpus[i] = append(cpus[i], spent.cpu)
		}
	}
	for i := range costs {
		costs[i].wall = median(walls[i])
		costs[i].cpu = median(cpus[i])
	}
	return costs
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// compare measures the contenders, prints their costs and returns them.
func (b *bench) compare(title string, runs int, contenders ...contender) []cost {
	costs := b.measure(runs, contenders...)
	show(title, contenders, costs)
	return costs
}
