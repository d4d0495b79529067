// Package cli is the clusterctl command as a function. It only turns flags into
// calls of the other packages, and their results into text.
package cli

import (
	"context"
	"io"

	"github.com/clusterctl/clusterctl/cli/internal/command"
)

// Env is all that a run sees of its process. Questions are asked, and progress is
// drawn, only on streams that are terminals. A nil stream is empty or discarded.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Environ is the environment, as from os.Environ.
	Environ []string
}

// Run runs one command line, given without the program's name, and returns its
// exit code. Cancelling ctx interrupts it, as Ctrl-C does.
func Run(ctx context.Context, args []string, env Env) int {
	return command.Run(ctx, args, command.Env(env))
}
