package native

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// loginResults remember whether our own login works where OpenSSH has other methods,
// for each account and jump host, so that a thousand nodes do not each log a
// failed attempt.
type loginResults struct{ byAccount sync.Map }

type loginResult struct {
	trial chan struct{} // holds a token while one host finds out
	// outcome is nil until a host has found out, and then why OpenSSH is needed, if it is.
	outcome atomic.Pointer[string]
}

func (results *loginResults) of(rt *route.Route) *loginResult {
	key := rt.User + " " + rt.Via.Key()
	if rt.Target.Shared { // roles differ from the nodes, and from one another
		key = rt.Key()
	}
	result, ok := results.byAccount.Load(key)
	if !ok {
		result, _ = results.byAccount.LoadOrStore(key, &loginResult{trial: make(chan struct{}, 1)})
	}
	return result.(*loginResult)
}

// reason is why OpenSSH is needed; it is empty if it is not, or not yet known.
func (r *loginResult) reason() string {
	if outcome := r.outcome.Load(); outcome != nil {
		return *outcome
	}
	return ""
}

// join waits while another host finds out, and reports whether it is now the
// caller's turn to, which it must end with leave.
func (r *loginResult) join(ctx context.Context) bool {
	select {
	case r.trial <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	if r.outcome.Load() != nil {
		r.leave()
		return false
	}
	return true
}

func (r *loginResult) leave() { <-r.trial }
