package fanout

import (
	"cmp"
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// MaxOutput is the most that is kept of one stream of one node. A node that
	// prints more fails.
	MaxOutput = 32 << 20
	// defaultMemory is how much distinct output a run holds in memory.
	defaultMemory = 32 << 20
)

// A Job is a command for many nodes.
type Job struct {
	// Options.Timeout is enforced on the node, as [transport.Command.Timeout].
	Options
	// Argv, Glob and RunToEnd are as in [transport.Command].
	Argv     []string
	Glob     bool
	RunToEnd bool
	// Stdin is given to every node. The command starts only where all of it has arrived.
	Stdin []byte
	// Admit, if set, is asked before a node is dialled, and again just before its command
	// starts. An error fails that node, with nothing sent.
	Admit func(ctx context.Context, node string) error
	// Target says how to reach a node. If nil, its name is its host name.
	Target func(node string) transport.Target
	// Memory is how much distinct output is held in memory. Zero is 32 MiB.
	Memory int64

	// Dir, if set, gets the files NODE/stdout, NODE/stderr and NODE/status, with
	// no limit on their size. Results then hold no output.
	Dir string
	// OnLine, if set, gets each whole line as it arrives, one call at a time, and
	// results hold no output. A line longer than [MaxOutput] comes in pieces.
	OnLine func(node string, stream progress.Stream, line []byte)
	// OnResult, if set, gets each result in the set's order, as soon as those
	// before it are there. The output is then let go: results hold none.
	OnResult func(Result[Execution])
}

// An Execution is what a command left on one node, also when it failed.
type Execution struct {
	Target transport.Target
	// ExitCode is the command's status; or 124 if it timed out, and 255 if there
	// is none for another reason.
	ExitCode       int
	Stdout, Stderr Output
}

// Exec runs the job once on every node. A node's error is an [ExitError], or one
// that [transport.Runner] describes.
func Exec(ctx context.Context, r transport.Runner, nodes nodeset.Set, job Job) Results[Execution] {
	e := &executor{Job: job, runner: r, store: newStore(cmp.Or(job.Memory, defaultMemory))}
	options := job.Options
	options.Name, options.Timeout = cmp.Or(job.Name, "exec"), 0

	results := make(Results[Execution], 0, nodes.Len())
	for result := range inOrder(ctx, nodes, options, e.run) {
		if result.Value.Target.Name == "" { // it never started
			result.Value = Execution{Target: targetOf(job.Target, result.Node), ExitCode: 255}
		}
		if job.Dir != "" {
			if err := writeStatus(job.Dir, result); result.Err == nil {
				result.Err = err
			}
		}
		if job.OnResult != nil {
			job.OnResult(result)
			result.Value.Stdout, result.Value.Stderr = Output{}, Output{}
		}
		results = append(results, result)
	}
	return results
}

// Dedup groups the nodes whose output and ending are the same.
func Dedup(results Results[Execution]) []Group[Execution] {
	type key struct {
		stdout, stderr Digest
		ending         Ending
	}
	return GroupBy(results, func(r Result[Execution]) key {
		return key{r.Value.Stdout.Digest(), r.Value.Stderr.Digest(), EndingOf(r.Err)}
	})
}
