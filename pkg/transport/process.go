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

// RunProcess runs a local program as a [LoginShell] must: once ctx has ended it waits
// neither for stdin nor for children that hold the output open. The program comes
// from [exec.CommandContext] with the same ctx. One that a signal ended gives 128
// plus the signal.
func RunProcess(ctx context.Context, cmd *exec.Cmd, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	diagnostics, diagnosticsErr := cmd.StderrPipe()
	cmd.WaitDelay = killAfterSeconds * time.Second
	err := errors.Join(inErr, outErr, diagnosticsErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	go func() {
		if stdin != nil {
			_, _ = io.Copy(in, stdin) // the program need not read all of it
		}
		_ = in.Close()
	}()
	defer context.AfterFunc(ctx, func() { _, _ = out.Close(), diagnostics.Close() })()
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(stderr, diagnostics) // a writer's error ends ctx
		close(copied)
	}()
	_, _ = io.Copy(stdout, out)
	<-copied
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
