// Package transfer copies files over SFTP, in the same way on both transports.
//
// [Do] starts the SFTP session. [Upload] looks at the host (survey.go), writes each file
// into a temporary directory called a stage (stage.go, send.go), flushes it (flush.go), sets
// owner and mode (attributes.go), and renames the file into place (upload.go).
// [Download] lists the remote files (list.go), fetches them (fetch.go), and makes the symbolic
// links last (links.go).
// Each step works on many files at once, so that they share its round trips (parallel.go).
package transfer

import (
	"bufio"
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
	// cleanUpTime is how long an interrupted transfer may take to remove its temporary files.
	cleanUpTime = 2 * time.Second
	// packetSize is the most content in one request that every SFTP server accepts.
	packetSize = 32 << 10
	// packetsAtOnce is how many requests one large file has in flight at most. They hold twice the
	// 2 MiB that an ssh session may send ahead, so that the session never waits for them.
	packetsAtOnce = 128
	// maxAttempts bounds the tries of a step that other nodes can disturb on a shared file system.
	maxAttempts = 3
)

// findServer starts the SFTP server as a command, because sudo cannot start a subsystem.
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
	watch  *stalled.Watch // ends the transfer when the host sends nothing for too long
	// distance decides how far ahead an upload writes.
	distance distance
	// writingInPlace is held for reading by each write into an old file.
	// An interrupt takes it for writing, and so waits for those writes.
	writingInPlace sync.RWMutex
}

// Work is one transfer.
type Work func(context.Context, *Host) (transport.Transfer, error)

// Do starts SFTP on the link and does the work. It ends the work once the host
// has sent nothing for as long as stallTimeout.
func Do(
	ctx context.Context, t transport.Target, link Link, stallTimeout time.Duration, work Work,
) (transport.Transfer, error) {
	// The session outlives ctx for a moment, so that the work can clean up.
	sessionCtx, stopSession := context.WithCancel(context.WithoutCancel(ctx))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	h := &Host{link: link, target: t}
	h.watch = stalled.NewWatch(stallTimeout, func(err error) {
		cancel(err)
		time.AfterFunc(cleanUpTime, stopSession)
	})
	defer h.watch.Stop()
	unregister := context.AfterFunc(ctx, func() {
		if fault.Of(context.Cause(ctx)) == fault.Interrupted {
			h.writingInPlace.Lock()
			defer h.writingInPlace.Unlock()
		}
		time.AfterFunc(cleanUpTime, stopSession)
	})
	defer unregister()

	server := h.startServer(sessionCtx, stopSession)
	var done transport.Transfer
	client, err := sftp.NewClientPipe(server.stdout, server.stdin, sftp.MaxConcurrentRequestsPerFile(packetsAtOnce))
	started := err == nil
	if started {
		h.Client = client
		done, err = work(ctx, h)
	}
	cutOff := sessionCtx.Err() != nil
	stopSession()
	serverErr := <-server.ended

	switch {
	case err == nil:
		return done, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case serverErr != nil:
		err = serverErr
	case !started:
		err = fmt.Errorf("SFTP does not start; is it enabled, and is the login silent? (%w)", err)
	case cutOff:
		err = fault.Errorf(fault.Unreachable, "the transfer was cut off")
	default:
		return done, err // the work's own error
	}
	if started {
		return done, fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	return done, fault.Mark(err, fault.ErrNotSent)
}

// A server is the SFTP server that runs on the host.
type server struct {
	stdin  io.WriteCloser
	stdout io.Reader
	// ended gets one value when the server has ended: its error, or nil if it was stopped.
	ended chan error
}

// startServer runs the SFTP server until ctx ends. It calls stop, which ends ctx,
// if the server ends first.
func (h *Host) startServer(ctx context.Context, stop context.CancelFunc) server {
	fromServer, serverOut := io.Pipe()
	requests := newOutbox()
	context.AfterFunc(ctx, func() {
		_ = serverOut.Close()
		_ = requests.Close()
	})
	ended := make(chan error, 1)
	go func() {
		err := h.runServer(ctx, requests, io.MultiWriter(h.watch, serverOut))
		if ctx.Err() != nil {
			err = nil
		}
		stop()
		ended <- err
	}()
	return server{stdin: requests, stdout: bufio.NewReader(fromServer), ended: ended}
}

// runServer runs the SFTP server as the subsystem, or as a command under sudo.
func (h *Host) runServer(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	if h.target.Sudo == nil {
		return h.link.Subsystem(ctx, "sftp", stdin, stdout)
	}
	var stderr bytes.Buffer
	command := transport.Script(findServer)
	command.Stdin = stdin
	command.Stdout = stdout
	command.Stderr = &stderr
	command.Dialogue = true
	exit, err := h.Run(ctx, h.target, command)
	if err != nil || exit == 0 {
		return err
	}
	return &transport.ExitError{Program: "sftp-server", Host: h.target.Hostname(), Exit: exit, Said: stderr.String()}
}

// Run makes the host a [transport.Runner].
func (h *Host) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	return transport.LoginShell(h.link.Shell).Run(ctx, t, c, 0)
}

// A job is a script that works on many files.
type job struct {
	program string // what an error calls the script
	script  string
	stdin   string
	files   int
	// ready, if not nil, holds stdin back until it is closed.
	ready <-chan struct{}
}

// A heldReader waits until ready is closed. It gives nothing if the context ends first.
type heldReader struct {
	io.Reader
	ctx   context.Context
	ready <-chan struct{}
}

func (r heldReader) Read(p []byte) (int, error) {
	select {
	case <-r.ready:
		return r.Reader.Read(p)
	case <-r.ctx.Done():
		return 0, context.Cause(r.ctx)
	}
}

// xargsJob returns the job that runs the command with the paths as its further arguments.
func xargsJob(program, command string, paths []string) job {
	return job{
		program: program,
		script:  "xargs -0 " + command,
		stdin:   strings.Join(paths, "\x00") + "\x00",
		files:   len(paths),
	}
}

// runJob runs the job on the host, and returns its output.
func (h *Host) runJob(ctx context.Context, j job) ([]byte, error) {
	defer h.watch.Allow(j.files, 0)()
	command := transport.Script(j.script)
	command.Stdin = strings.NewReader(j.stdin)
	if j.ready != nil {
		command.Stdin = heldReader{Reader: command.Stdin, ctx: ctx, ready: j.ready}
	}
	return transport.Output(ctx, h, h.target, j.program, command)
}

// runJobWithRetry is runJob for a job that can safely run again. On a shared file
// system, a program fails when another node replaces the file that it is reading.
func (h *Host) runJobWithRetry(ctx context.Context, j job) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		output, err := h.runJob(ctx, j)
		_, scriptFailed := errors.AsType[*transport.ExitError](err)
		if !scriptFailed || attempt == maxAttempts {
			return output, err
		}
	}
}

// withoutTilde turns a path under ~ into a relative path. The session starts in the home directory.
func withoutTilde(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "." + path[1:]
	}
	return path
}

// isUnexplained reports whether the host has refused a request and given no reason.
// SFTP has no code for a full disk, or for too many open files.
func isUnexplained(err error) bool {
	status, isStatus := errors.AsType[*sftp.StatusError](err)
	return isStatus && status.FxCode() == sftp.ErrSSHFxFailure
}

// errNotOpened marks the failure to open a file that may open once fewer others are open.
var errNotOpened = errors.New("the host does not open the file")

// openError is hostError for a file that was to be opened.
func openError(verb, path string, err error) error {
	if isUnexplained(err) {
		return fault.Mark(hostError(verb, path, err), errNotOpened)
	}
	return hostError(verb, path, err)
}

// hostError says "cannot VERB PATH", and words the server's few status codes for people.
// It returns nil for nil.
func hostError(verb, path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("no such file or directory")
	case errors.Is(err, fs.ErrPermission):
		err = errors.New("permission denied")
	case isUnexplained(err):
		err = errors.New("the host gives no reason; is the file system full or read-only?")
	}
	return fmt.Errorf("cannot %s %s: %w", verb, strings.TrimPrefix(path, "./"), err)
}
