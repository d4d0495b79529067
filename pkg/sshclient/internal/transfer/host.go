// Package transfer copies files over SFTP, in the same way on both transports.
package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// cleanUpTime is how long an interrupted transfer may take to remove its leavings.
	cleanUpTime = 2 * time.Second
	// filesAtOnce hides the round trips of small files.
	filesAtOnce = 32
	// requestsAtOnce, times 32 KiB, is what one large file has in flight.
	requestsAtOnce = 32
	// maxAttempts bounds the tries of a step that other nodes can disturb on a shared file system.
	maxAttempts = 3
)

// findServer starts the SFTP server as a command, which sudo needs.
const findServer = `for server in /usr/lib/openssh/sftp-server /usr/libexec/openssh/sftp-server ` +
	`/usr/lib/ssh/sftp-server /usr/libexec/ssh/sftp-server /usr/libexec/sftp-server; do ` +
	`[ -x $server ] && exec $server; done; echo sftp-server is not installed >&2; exit 127`

// A Link is a connected host.
type Link interface {
	Shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error)
	Subsystem(ctx context.Context, name string, stdin io.Reader, stdout io.Writer) error
}

// A Host is a link with an SFTP session.
type Host struct {
	*sftp.Client
	link   Link
	target transport.Target
	watch  *stalled.Watch
	// writingInPlace is held for reading by each write into an old file.
	writingInPlace sync.RWMutex
}

// Work is one transfer.
type Work func(context.Context, *Host) (transport.Transfer, error)

// Do starts SFTP on the link and does the work. It ends the work once the host
// has sent nothing for as long as stallTimeout.
func Do(
	ctx context.Context, t transport.Target, link Link, stallTimeout time.Duration, work Work,
) (done transport.Transfer, err error) {
	// The session outlives ctx for a moment, so that the work can clean up.
	session, stop := context.WithCancel(context.WithoutCancel(ctx))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	h := &Host{link: link, target: t}
	h.watch = stalled.NewWatch(stallTimeout, func(err error) {
		cancel(err)
		time.AfterFunc(cleanUpTime, stop)
	})
	defer h.watch.Stop()
	defer context.AfterFunc(ctx, func() {
		if fault.Of(context.Cause(ctx)) == fault.Interrupted {
			h.writingInPlace.Lock()
			defer h.writingInPlace.Unlock()
		}
		time.AfterFunc(cleanUpTime, stop)
	})()

	fromServer, serverOut := io.Pipe()
	serverIn, toServer := io.Pipe()
	context.AfterFunc(session, func() {
		_ = serverOut.Close()
		_ = serverIn.Close()
	})
	var sessionErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer stop()
		if err := h.serve(session, serverIn, io.MultiWriter(h.watch, serverOut)); session.Err() == nil {
			sessionErr = err
		}
	}()

	h.Client, err = sftp.NewClientPipe(fromServer, toServer, sftp.MaxConcurrentRequestsPerFile(requestsAtOnce))
	started := err == nil
	if started {
		done, err = work(ctx, h)
	}
	broken := session.Err() != nil
	stop()
	<-ended
	switch {
	case err == nil:
		return done, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case sessionErr != nil:
		err = sessionErr
	case !started:
		err = fmt.Errorf("SFTP does not start; is it enabled, and is the login silent? (%w)", err)
	case broken:
		err = fault.Errorf(fault.Unreachable, "the transfer was cut off")
	default:
		return done, err
	}
	if started {
		return done, fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	return done, fault.Mark(err, fault.ErrNotSent)
}

func (h *Host) serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	if h.target.Sudo == nil {
		return h.link.Subsystem(ctx, "sftp", stdin, stdout)
	}
	var said bytes.Buffer
	c := transport.Script(findServer)
	c.Stdin = stdin
	c.Stdout = stdout
	c.Stderr = &said
	c.Dialogue = true
	exit, err := h.Run(ctx, h.target, c)
	if err == nil && exit != 0 {
		err = &transport.ExitError{Program: "sftp-server", Host: h.target.Hostname(), Exit: exit, Said: said.String()}
	}
	return err
}

// Run makes the host a [transport.Runner].
func (h *Host) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	return transport.LoginShell(h.link.Shell).Run(ctx, t, c, 0)
}

// each runs a script that reads paths, separated by NUL, from its stdin.
func (h *Host) each(ctx context.Context, program, script string, paths []string) ([]byte, error) {
	defer h.watch.Allow(len(paths), 0)()
	c := transport.Script(script)
	c.Stdin = strings.NewReader(strings.Join(paths, "\x00") + "\x00")
	return transport.Output(ctx, h, h.target, program, c)
}

// eachWithRetry is each for a script that can safely run again. On a shared file
// system, a program fails when another node replaces the file that it is reading.
func (h *Host) eachWithRetry(ctx context.Context, program, script string, paths []string) (output []byte, err error) {
	for range maxAttempts {
		output, err = h.each(ctx, program, script, paths)
		if _, failed := errors.AsType[*transport.ExitError](err); !failed {
			break
		}
	}
	return output, err
}

// fromHome relies on the session starting in the home directory.
func fromHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "." + path[1:]
	}
	return path
}

// onHost words the server's few status codes for people.
func onHost(verb, path string, err error) error {
	status, isStatus := errors.AsType[*sftp.StatusError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("no such file or directory")
	case errors.Is(err, fs.ErrPermission):
		err = errors.New("permission denied")
	case isStatus && status.FxCode() == sftp.ErrSSHFxFailure:
		err = errors.New("the host gives no reason; is the file system full or read-only?")
	}
	return fmt.Errorf("cannot %s %s: %w", verb, strings.TrimPrefix(path, "./"), err)
}
