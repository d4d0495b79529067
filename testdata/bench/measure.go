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

type bench struct{ binary, dir string }

// A contender is one way to do the work.
type contender struct {
	name  string
	argv  []string
	env   []string
	stdin string // a file
	// prints must be in the output that many times, or the run does not count.
	prints string
	times  int
	// before runs ahead of each try, off the clock.
	before func()
}

// A cost is in seconds, seconds and megabytes. CPU includes child processes.
type cost struct{ wall, cpu, memory float64 }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name string, content func(w io.Writer)) string {
	check(os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	file := must(os.Create(b.path(name)))
	w := bufio.NewWriter(file)
	content(w)
	check(w.Flush())
	check(file.Close())
	return file.Name()
}

// try leaves the peak memory to GNU time: a child of this process would start
// with our own peak.
func (b *bench) try(c contender, forMemory bool) cost {
	if c.before != nil {
		c.before()
	}
	if forMemory {
		c.argv = append([]string{"time", "-o", b.path("peak"), "-f", "%M"}, c.argv...)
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
	if err != nil || c.prints != "" && bytes.Count(printed, []byte(c.prints)) != c.times {
		log.Fatalf("%s did not do the work (%v):\n%.2000s", c.name, err, printed)
	}
	if forMemory {
		spent.memory = must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(b.path("peak"))))), 64)) / 1024
	}
	return spent
}

// measure has each contender warm up, run once for its memory, and then run that
// many times, taking turns. It returns the medians.
func (b *bench) measure(runs int, contenders ...contender) []cost {
	walls := make([][]float64, len(contenders))
	cpus := make([][]float64, len(contenders))
	costs := make([]cost, len(contenders))
	for i, c := range contenders {
		b.try(c, false)
		costs[i] = b.try(c, true)
	}
	for range runs {
		for i, c := range contenders {
			spent := b.try(c, false)
			walls[i] = append(walls[i], spent.wall)
			cpus[i] = append(cpus[i], spent.cpu)
		}
	}
	for i := range costs {
		costs[i].wall = slices.Sorted(slices.Values(walls[i]))[runs/2]
		costs[i].cpu = slices.Sorted(slices.Values(cpus[i]))[runs/2]
	}
	return costs
}

func (b *bench) compare(title string, runs int, contenders ...contender) []cost {
	costs := b.measure(runs, contenders...)
	show(title, contenders, costs)
	return costs
}
