package transport

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// RunProcess runs a local program as a [LoginShell] must. Once ctx has ended, it waits
// neither for stdin nor for children that hold the output open. Cmd must come from
// [exec.CommandContext] with the same ctx. If a signal ends the program, the exit status
// is 128 plus the signal.
func RunProcess(ctx context.Context, cmd *exec.Cmd, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	pipes, err := startWithPipes(cmd)
	if err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	go func() {
		if stdin != nil {
			_, _ = io.Copy(pipes.stdin, stdin) // the program need not read all of it
		}
		_ = pipes.stdin.Close()
	}()
	stopWatching := context.AfterFunc(ctx, func() {
		_ = pipes.stdout.Close()
		_ = pipes.stderr.Close()
	})
	defer stopWatching()

	// The copies' errors need no handling here, since a writer's error ends ctx.
	stderrCopied := make(chan struct{})
	go func() {
		_, _ = io.Copy(stderr, pipes.stderr)
		close(stderrCopied)
	}()
	_, _ = io.Copy(stdout, pipes.stdout)
	<-stderrCopied

	err = cmd.Wait()
	if cmd.ProcessState == nil {
		return 0, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitBySignal + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// processPipes are our ends of a program's three streams.
type processPipes struct {
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr io.ReadCloser
}

func startWithPipes(cmd *exec.Cmd) (processPipes, error) {
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	stderr, stderrErr := cmd.StderrPipe()
	if err := errors.Join(stdinErr, stdoutErr, stderrErr); err != nil {
		return processPipes{}, err
	}
	cmd.WaitDelay = killAfterSeconds * time.Second
	return processPipes{stdin: stdin, stdout: stdout, stderr: stderr}, cmd.Start()
}
