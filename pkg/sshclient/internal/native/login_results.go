package native

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// loginResults remember whether the native login works where OpenSSH has other methods,
// for each account and jump host. So a thousand nodes do not each log a failed attempt.
type loginResults struct{ byAccount sync.Map }

// A loginResult is what is known of the native login for one account and jump host.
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

// reason returns why OpenSSH is needed. It is empty if OpenSSH is not needed, or if that is not known yet.
func (r *loginResult) reason() string {
	if outcome := r.outcome.Load(); outcome != nil {
		return *outcome
	}
	return ""
}

// startTrial waits while another host finds out. It reports true if the outcome is still
// unknown: the caller must then try the login, and call endTrial.
func (r *loginResult) startTrial(ctx context.Context) bool {
	select {
	case r.trial <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	if r.outcome.Load() != nil {
		r.endTrial()
		return false
	}
	return true
}

func (r *loginResult) endTrial() { <-r.trial }
