package transport

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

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
