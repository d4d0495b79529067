package transport

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Sudo runs commands through sudo; share one between the targets of an account.
// The zero value serves where sudo wants no password.
//
// The password is asked for once, and sent only when sudo prompts. Until one host
// has accepted it, hosts try it one at a time, and after a refusal none does:
// a thousand wrong guesses would lock the account.
type Sudo struct {
	// Ask returns the password. If nil, a prompt fails the host.
	Ask func(ctx context.Context) (string, error)

	setUp    sync.Once
	trial    chan struct{} // holds a token while a host may try; guards the rest
	password func() string
	accepted bool
	err      error
}

// obtain returns the password. If trying is true the caller must call settle.
func (s *Sudo) obtain(ctx context.Context) (password string, trying bool, err error) {
	s.setUp.Do(func() { s.trial = make(chan struct{}, 1) })
	select {
	case s.trial <- struct{}{}:
	case <-ctx.Done():
		return "", false, context.Cause(ctx)
	}
	switch {
	case s.err != nil || s.password != nil:
	case s.Ask == nil:
		s.err = fault.Errorf(fault.Usage, "sudo wants a password, and there is nobody to ask; use a terminal or a NOPASSWD rule")
	default:
		if password, err = s.Ask(ctx); err == nil {
			s.password = func() string { return password }
		} else if ctx.Err() == nil {
			s.err = err
		}
	}
	if s.err != nil {
		err = s.err
	}
	if err != nil {
		<-s.trial
		return "", false, err
	}
	if trying = !s.accepted; !trying {
		defer func() { <-s.trial }()
	}
	return s.password(), trying, nil
}

// sudoLogin is a command's stdin under sudo: the password if that is asked for,
// and nothing of the real input before the command has started.
type sudoLogin struct {
	*Sudo
	run     *run
	user    string
	stdin   io.Reader
	prompts chan struct{}
	unsent  *strings.Reader

	mu               sync.Mutex
	trying, finished bool
}

var errSudoRefused = fault.Mark(fault.Errorf(fault.Failed, "sudo refused the password"), fault.ErrAuth, fault.ErrNotSent)

func (l *sudoLogin) onPrompt() {
	select {
	case l.prompts <- struct{}{}:
	default:
	}
}

// finish ends this host's trial of the password.
func (l *sudoLogin) finish(accepted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trying {
		l.trying, l.accepted = false, accepted
		<-l.trial
	}
	l.finished = true
}

func (l *sudoLogin) Read(p []byte) (int, error) {
	for l.unsent == nil || l.unsent.Len() == 0 {
		select {
		case <-l.run.started:
			if l.stdin == nil {
				return 0, io.EOF
			}
			return l.stdin.Read(p)
		case <-l.run.ctx.Done():
			return 0, io.EOF
		case <-l.prompts:
			if err := l.answer(); err != nil {
				l.run.stop(fault.Mark(err, fault.ErrNotSent))
				return 0, io.EOF
			}
		}
	}
	return l.unsent.Read(p)
}

func (l *sudoLogin) answer() error {
	if l.unsent != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.trying {
			l.err = errSudoRefused
		}
		return errSudoRefused
	}
	l.run.unwatch() // the time that a person takes is not the host's
	password, trying, err := l.obtain(l.run.ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.finished {
		if trying {
			<-l.trial
		}
		return context.Cause(l.run.ctx)
	}
	l.run.watch()
	l.trying, l.unsent = trying, strings.NewReader(password+"\n")
	return err
}
