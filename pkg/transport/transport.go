// Package transport has the interfaces for running a command on a host, [Runner], and
// for copying files, [Copier]. Package sshclient implements both over ssh, and [Local]
// runs commands on this machine.
//
// These are building blocks: nothing here asks for confirmation or knows which
// hosts are protected. That is the job of package change.
package transport

import (
	"cmp"
	"context"
	"io"
	"time"
)

// A Target is a host and the way to it. Empty fields are left to the user's ssh
// configuration.
type Target struct {
	Name string // the node or role, for people
	Host string // a host name or IP address; Name if empty
	User string
	Port int
	Via  []Target // jump hosts, the nearest first

	// Shared marks an infrastructure host. Its connection stays open for later
	// commands, and logging in may ask for a password.
	Shared bool
	// Options are ssh_config settings for this host alone, by keyword.
	Options map[string]string
	// Sudo, if not nil, runs commands and transfers as root through sudo.
	Sudo *Sudo `json:"-"`
}

// Hostname returns Host, or Name if that is empty.
func (t Target) Hostname() string { return cmp.Or(t.Host, t.Name) }

// A Command is a program with its arguments.
type Command struct {
	// Argv arrives byte for byte. A program on the PATH is preferred to the
	// built-in of sh with the same name.
	Argv []string
	// Glob expands *, ? and [] on the host in arguments that start with / or ~/.
	Glob bool
	// Stdin is empty if nil. Run may return while a Read of it is still blocked.
	Stdin io.Reader
	// StdinSize, if positive, is the length of Stdin. The host then stores Stdin, and
	// starts the command only if all of it has come. Without it, a lost connection
	// looks to the command like the end of its input.
	StdinSize int64
	// BeforeStart, if set, is called when the login is done and the host is about to
	// start the command. Its error keeps the command from starting.
	BeforeStart func(context.Context) error
	// Stdout gets the command's own output, without what the login prints. Nil
	// discards the output. An error of the writer ends the command.
	Stdout io.Writer
	// Stderr is like Stdout. Both may be written at the same time.
	Stderr io.Writer
	// Dialogue is for a program that answers binary requests. No byte of Stdout is
	// then held back, but Run waits for a background child that keeps Stdout open.
	Dialogue bool
	// Timeout ends the command and its process group on the host. Zero is none.
	Timeout time.Duration
	// RunToEnd is for a change that must not be cut short. Timeout then only ends
	// the wait, with [fault.ErrOutcomeUnknown]. The command gets no signal, and what
	// it prints once nobody listens is dropped, up to 1 GiB. It does not go with Dialogue.
	RunToEnd bool
}

// Script returns the command that runs text with sh, with args as $1 and on.
func Script(text string, args ...string) Command {
	return Command{Argv: append([]string{"sh", "-c", text, "sh"}, args...)}
}

// A Runner runs commands. It is safe for concurrent use.
type Runner interface {
	// Run sends the command once and waits for it. An exit of 255 reads 254.
	//
	// An error means that no exit status came back. The error has a [fault.Class].
	// It is marked [fault.ErrNotSent] if the command certainly did not start, and
	// [fault.ErrOutcomeUnknown] if the command may have run to its end. If Timeout
	// ended the command, the error is Failed and marked [fault.ErrTimeout].
	//
	// Cancelling ctx stops the waiting. It sends no signal to a command on another host.
	//
	// [LoginShell] keeps these promises, and those of the command's fields.
	Run(ctx context.Context, t Target, c Command) (exit int, err error)
}
