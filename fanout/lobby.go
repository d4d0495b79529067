package fanout

import (
	"context"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// slowLogin is the time after which a node that is still logging in shows as running,
// so that the operator sees which nodes the run is waiting for.
const slowLogin = 5 * time.Second

// A lobby is where nodes log in and then wait for a place, so that a place which comes free
// is filled at once. A node that is slow to log in, or is down, takes no place from the others.
type lobby struct {
	logIn func(ctx context.Context, node string) (logOut func(), err error)
	// logins has an entry for each login that is under way. Handshakes share this machine's
	// processors, and each has a time limit.
	logins chan struct{}
	// places has an entry for each node that is at work.
	places chan struct{}
	// left has a channel for each node's index, which is closed when the node leaves. It is
	// nil unless there is only one place: whoever works on one node at a time expects the set's order.
	left    map[int]chan struct{}
	waiting *stopwatch
}

// newLobby returns the lobby of the nodes whose index is at least from and below to.
func newLobby(o Options, from, to int, waiting *stopwatch) *lobby {
	l := &lobby{
		logIn:   o.LogIn,
		logins:  make(chan struct{}, max(o.Limit, o.LoginsAhead)),
		places:  make(chan struct{}, o.Limit),
		waiting: waiting,
	}
	if o.Limit == 1 {
		l.left = make(map[int]chan struct{}, to-from)
		for index := from; index < to; index++ {
			l.left[index] = make(chan struct{})
		}
	}
	return l
}

// A visit is one node's way through a lobby. A nil visit lets its node start at once.
type visit struct {
	lobby    *lobby
	index    int
	logOut   func() // nil until the node is logged in
	hasPlace bool
}

// newVisit returns the visit of the node at the index. A nil lobby gives a nil visit.
func (l *lobby) newVisit(index int) *visit {
	if l == nil {
		return nil
	}
	return &visit{lobby: l, index: index}
}

// enter logs in, waits for a place, and marks the node as running.
func (v *visit) enter(ctx context.Context, node string) error {
	if v == nil {
		progress.From(ctx).Run()
		return nil
	}
	showRunning := sync.OnceFunc(progress.From(ctx).Run)
	if err := v.logIn(ctx, node, showRunning); err != nil {
		return err
	}
	v.takePlace()
	if ctx.Err() != nil {
		return fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	showRunning()
	return nil
}

// logIn logs the node in. It calls showRunning if that is slow or fails.
func (v *visit) logIn(ctx context.Context, node string, showRunning func()) error {
	v.lobby.logins <- struct{}{}
	defer func() { <-v.lobby.logins }()
	if ctx.Err() != nil {
		return fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	slow := time.AfterFunc(slowLogin, showRunning)
	defer slow.Stop()
	logOut, err := v.lobby.logIn(ctx, node)
	if err != nil {
		showRunning()
		return fault.Mark(err, fault.ErrNotSent)
	}
	v.logOut = logOut
	return nil
}

// takePlace waits for a place. An interrupt frees the places, and so ends this wait too.
func (v *visit) takePlace() {
	v.lobby.waiting.start()
	defer v.lobby.waiting.stop()
	v.awaitPrevious()
	v.lobby.places <- struct{}{}
	v.hasPlace = true
}

// awaitPrevious waits until the node before this one has left, if nodes keep their order.
func (v *visit) awaitPrevious() {
	if previous, ok := v.lobby.left[v.index-1]; ok {
		<-previous
	}
}

// leave gives up whatever the node has got so far.
func (v *visit) leave() {
	if v == nil {
		return
	}
	if v.logOut != nil {
		v.logOut()
	}
	if v.hasPlace {
		<-v.lobby.places
	}
	if left, ok := v.lobby.left[v.index]; ok {
		v.awaitPrevious() // or a failed login would let the next node overtake
		close(left)
	}
}
