package transport

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

var errSudoRefused = fault.Mark(
	fault.Errorf(fault.Failed, "sudo refused the password"), fault.ErrAuth, fault.ErrNotSent,
)

// A sudoLogin is the stdin of one command under sudo. It yields the password if sudo
// prompts, and the command's own input only after the command has started.
type sudoLogin struct {
	sudo    *Sudo
	run     *run
	user    string
	stdin   io.Reader // the command's own input, or nil
	prompts chan struct{}
	reply   *strings.Reader // what is not yet read of the password; nil before the first prompt

	mu       sync.Mutex
	isTrial  bool // this host has the turn, and is the first to try the password
	finished bool
}

func newSudoLogin(r *run, t Target, stdin io.Reader) *sudoLogin {
	return &sudoLogin{
		sudo:    t.Sudo,
		run:     r,
		user:    t.User,
		stdin:   stdin,
		prompts: make(chan struct{}, 2), // the first prompt, and the one that means a refusal
	}
}

// onPrompt is called when sudo asks for the password.
func (l *sudoLogin) onPrompt() {
	select {
	case l.prompts <- struct{}{}:
	default:
	}
}

// onAccepted is called when the command starts, which shows that the password is right.
func (l *sudoLogin) onAccepted() {
	l.mu.Lock()
	if l.isTrial {
		l.sudo.accepted = true
	}
	l.mu.Unlock()
	l.finish()
}

// finish ends this host's trial of the password, if it has one, and lets the next host go on.
func (l *sudoLogin) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isTrial {
		l.isTrial = false
		l.sudo.endTurn()
	}
	l.finished = true
}

func (l *sudoLogin) Read(p []byte) (int, error) {
	for l.reply == nil || l.reply.Len() == 0 {
		select {
		case <-l.run.started:
			if l.stdin == nil {
				return 0, io.EOF
			}
			return l.stdin.Read(p)
		case <-l.run.ctx.Done():
			return 0, io.EOF
		case <-l.prompts:
			if err := l.answerPrompt(); err != nil {
				l.run.stop(fault.Mark(err, fault.ErrNotSent))
				return 0, io.EOF
			}
		}
	}
	return l.reply.Read(p)
}

// answerPrompt makes the password the reply. A second prompt means that sudo has refused it.
func (l *sudoLogin) answerPrompt() error {
	if l.reply != nil {
		l.noteRefusal()
		return errSudoRefused
	}

	l.run.stopDeadline() // the time that a person takes does not count against the host
	password, isTrial, err := l.sudo.obtain(l.run.ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.finished { // the run ended during the wait
		if isTrial {
			l.sudo.endTurn()
		}
		return context.Cause(l.run.ctx)
	}
	l.run.startDeadline()
	l.isTrial = isTrial
	l.reply = strings.NewReader(password + "\n")
	return err
}

// noteRefusal keeps other hosts from trying a password that no host has accepted.
func (l *sudoLogin) noteRefusal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isTrial {
		l.sudo.err = errSudoRefused
	}
}
