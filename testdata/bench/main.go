// Bench measures a clusterctl binary beside its peers, and says which targets hold.
// It needs root and the programs of the labs.
//
//	go run ./testdata/bench BINARY [NAME...]
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

type benchmark struct {
	name  string
	hosts int // of the ssh lab that it runs in, if any
	run   func(b *bench)
}

var benchmarks = []benchmark{
	{"exec", 64, execOnce},
	{"thousand", 1000, execThousand},
	{"interactive", 64, execAgain},
	{"copy", 16, copyFiles},
	{"simulated", 0, execSimulated},
	{"sets", 0, foldSets},
	{"inventory", 0, largeInventory},
	{"hashed", 64, hashedHostKeys},
}

// parts are the other programs that this one can be, by first argument.
var parts = map[string]func(args []string){"-inside": inside, "-bare": bareLoop, "-simulate": simulate}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: bench BINARY [NAME...]")
	}
	if part := parts[os.Args[1]]; part != nil {
		part(os.Args[2:])
		return
	}
	binary := must(filepath.Abs(os.Args[1]))
	names := os.Args[2:]
	for _, name := range names {
		find(name)
	}
	for _, b := range benchmarks {
		if len(names) > 0 && !slices.Contains(names, b.name) {
			continue
		}
		argv := []string{self(), "-inside", binary, b.name}
		if b.hosts > 0 {
			argv = append([]string{"testdata/lab/ssh-lab", strconv.Itoa(b.hosts)}, argv...)
		}
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		check(cmd.Run())
	}
}

func find(name string) benchmark {
	var known []string
	for _, b := range benchmarks {
		known = append(known, b.name)
		if b.name == name {
			return b
		}
	}
	log.Fatalf("no benchmark is named %q; there are %v", name, known)
	return benchmark{}
}

func inside(args []string) {
	b := &bench{binary: args[0], dir: must(os.MkdirTemp("", "bench"))}
	check(os.Chmod(b.dir, 0o755))
	for _, variable := range []string{"HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		check(os.Setenv(variable, b.dir))
	}
	find(args[1]).run(b)
	check(os.RemoveAll(b.dir))
	fmt.Println()
}

func self() string { return must(os.Executable()) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
