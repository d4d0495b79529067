// Bench measures a clusterctl binary beside its peers, and says which targets hold.
// It needs root and the programs of the labs.
//
//	go run ./testdata/bench BINARY [NAME...]
//
// If CLUSTERCTL_LAB_SUITE names a Debian suite, such as trixie, then sshd, ssh and the
// peers are that suite's.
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

// A benchmark is a group of measurements that can be named on the command line.
type benchmark struct {
	name  string
	hosts int // the size of the ssh lab that the benchmark runs in, or 0 for no lab
	run   func(b *bench)
}

var benchmarks = []benchmark{
	{"exec", 64, execOnce},
	{"thousand", 1000, execThousand},
	{"unconfigured", 256, execUnconfigured},
	{"logins", 256, execSlowLogins},
	{"far", 128, execFarAway},
	{"trips", 1, countRoundTrips},
	{"interactive", 64, execAgain},
	{"check", 256, checkNodes},
	{"copy", 16, copyFiles},
	{"copy-large", 1, copyLargeFarAway},
	{"copy-small", 1, copySmallFarAway},
	{"simulated", 0, execSimulated},
	{"sets", 0, foldSets},
	{"inventory", 0, largeInventory},
	{"hashed", 64, hashedHostKeys},
	{"output", 0, largeOutput},
	{"validate", 0, largeConfiguration},
	{"history", 0, longHistory},
	{"pins", 0, firstPins},
}

// helpers are the programs that bench starts as processes of their own, by running
// itself with one of these first arguments.
var helpers = map[string]func(args []string){
	"-inside":   runInside,
	"-bare":     bareLoop,
	"-simulate": simulate,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: bench BINARY [NAME...]")
	}
	if helper := helpers[os.Args[1]]; helper != nil {
		helper(os.Args[2:])
		return
	}
	binary := must(filepath.Abs(os.Args[1]))
	names := os.Args[2:]
	for _, name := range names {
		mustFind(name) // a misspelt name stops the run before it takes time
	}
	for _, b := range benchmarks {
		if len(names) > 0 && !slices.Contains(names, b.name) {
			continue
		}
		argv := []string{self(), "-inside", binary, b.name}
		if b.hosts > 0 {
			argv = append([]string{"testdata/lab/ssh-lab", strconv.Itoa(b.hosts)}, argv...)
		}
		if suite() != "" {
			argv = append([]string{"testdata/lab/debian-root", "--peers", suite()}, argv...)
		}
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		check(cmd.Run())
	}
}

// suite returns the Debian suite whose programs are used, or nothing for this machine's.
func suite() string {
	if name := os.Getenv("CLUSTERCTL_LAB_SUITE"); name != "host" {
		return name
	}
	return ""
}

func mustFind(name string) benchmark {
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

// runInside runs one benchmark with an empty home directory. Its arguments are the
// binary and the benchmark's name.
func runInside(args []string) {
	b := &bench{binary: args[0], dir: must(os.MkdirTemp("", "bench"))}
	check(os.Chmod(b.dir, 0o755))
	for _, variable := range []string{"HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		check(os.Setenv(variable, b.dir))
	}
	named := mustFind(args[1])
	if named.hosts > 0 {
		fmt.Printf("%s, with %s", named.name, must(exec.Command("ssh", "-V").CombinedOutput()))
	}
	named.run(b)
	check(os.RemoveAll(b.dir))
	fmt.Println()
}

// self returns the path of this program.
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
