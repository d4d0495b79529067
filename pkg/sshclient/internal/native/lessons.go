package native

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// lessons remember whether our own login works where OpenSSH has other methods,
// for each account and jump host, so that a thousand nodes do not each log a
// failed attempt.
type lessons struct{ byAccount sync.Map }

type lesson struct {
	trial   chan struct{} // holds a token while one host finds out
	learned atomic.Pointer[string]
}

func (ls *lessons) of(rt *route.Route) *lesson {
	key := rt.User + " " + rt.Via.Key()
	if rt.Target.Shared { // roles differ from the nodes, and from one another
		key = rt.Key()
	}
	l, ok := ls.byAccount.Load(key)
	if !ok {
		l, _ = ls.byAccount.LoadOrStore(key, &lesson{trial: make(chan struct{}, 1)})
	}
	return l.(*lesson)
}

// reason is why OpenSSH is needed; it is empty if it is not, or not yet known.
func (l *lesson) reason() string {
	if learned := l.learned.Load(); learned != nil {
		return *learned
	}
	return ""
}

// join waits while another host finds out, and reports whether it is now the
// caller's turn to, which it must end with leave.
func (l *lesson) join(ctx context.Context) bool {
	select {
	case l.trial <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	if l.learned.Load() != nil {
		l.leave()
		return false
	}
	return true
}

func (l *lesson) leave() { <-l.trial }
