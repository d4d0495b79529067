package fanout

import (
	"cmp"
	"context"
	"io"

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

// The exit codes of a command that has no status of its own. They are those of
// the programs timeout and ssh.
const (
	exitTimedOut = 124
	exitUnknown  = 255
)

// A Job is a command for many nodes.
type Job struct {
	// Options.Timeout is enforced on the node, as [transport.Command.Timeout].
	Options
	// Argv is the program and its arguments, as in [transport.Command].
	Argv []string
	// ArgvOf, if set, gives each node a command of its own, in the place of Argv.
	ArgvOf func(node string) []string
	// Glob expands patterns on the node, as in [transport.Command].
	Glob bool
	// RunToEnd keeps a change from being cut short, as in [transport.Command].
	RunToEnd bool
	// Stdin is given to every node. The command starts only where all of it has arrived.
	Stdin []byte
	// Admit, if set, is asked before a node is dialled, and again just before its command
	// starts. An error fails that node, with nothing sent.
	Admit func(ctx context.Context, node string) error
	// Target says how to reach a node. If it is nil, a node's name is its host name.
	Target func(node string) transport.Target
	// Memory is how much distinct output is held in memory. Zero is 32 MiB.
	Memory int64

	// Dir, if set, gets the files NODE/stdout, NODE/stderr and NODE/status, with
	// no limit on their size. Results then hold no output.
	Dir string
	// OnLine, if set, gets each whole line as it arrives, one call at a time. A line
	// longer than [MaxOutput] comes in pieces. The line is valid only during the call.
	// Results then hold no output.
	OnLine func(node string, stream progress.Stream, line []byte)
	// OnLongLine, if set beside OnLine, takes its place for a line that is so long that it has
	// waited in a temporary file. The line then need not be loaded into memory.
	OnLongLine func(node string, stream progress.Stream, line io.Reader)
	// OnResult, if set, gets each result in the set's order, as soon as the results
	// before it are there. The results that [Exec] returns then hold no output.
	OnResult func(Result[Execution])
}

// An Execution is what a command left on one node, also when it failed.
type Execution struct {
	Target transport.Target
	// ExitCode is the command's status. It is 124 if the command timed out, and 255
	// if there is no status for another reason.
	ExitCode int
	Stdout   Output
	Stderr   Output
}

// Exec runs the job once on every node. A node's error is an [ExitError], or an
// error that [transport.Runner] describes.
func Exec(ctx context.Context, runner transport.Runner, nodes nodeset.Set, job Job) Results[Execution] {
	e := &executor{
		job:    job,
		runner: runner,
		store:  newStore(cmp.Or(job.Memory, defaultMemory)),
	}
	options := job.Options
	options.Name = cmp.Or(job.Name, "exec")
	options.Timeout = 0 // the runner enforces it, on the node
	if job.LogIn != nil && job.Admit != nil {
		options.LogIn = e.logInIfAdmitted
	}

	results := make(Results[Execution], 0, nodes.Len())
	for result := range streamInOrder(ctx, nodes, options, e.run) {
		results = append(results, e.deliver(result))
	}
	return results
}

// Dedup groups the nodes whose output and ending are the same.
func Dedup(results Results[Execution]) []Group[Execution] {
	type key struct {
		stdout Digest
		stderr Digest
		ending Ending
	}
	return GroupBy(results, func(r Result[Execution]) key {
		return key{
			stdout: r.Value.Stdout.Digest(),
			stderr: r.Value.Stderr.Digest(),
			ending: EndingOf(r.Err),
		}
	})
}
