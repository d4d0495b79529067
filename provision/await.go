package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	// The pause between two probes is a share of the time that has passed, within these bounds.
	probePauseShare    = 60
	shortestProbePause = 100 * time.Millisecond
	longestProbePause  = 5 * time.Second

	// Since OpenSSH 9.8, sshd adds up penalties for an address, and locks it out from 15 s.
	// A handshake with no login costs 1 s and a failed login 5 s, so these pauses are longer.
	pauseAfterWrongKey     = 3 * time.Second
	pauseAfterRefusedLogin = 12 * time.Second

	// wrongKeyPatience is how long a node may show a wrong host key. An early stage of a
	// boot may run an sshd of its own.
	wrongKeyPatience = 30 * time.Second
)

// errStillAtWork is a probe's word that the node makes progress, so that patience starts anew.
var errStillAtWork = errors.New("it is still at work")

// await calls probe until that is done. Otherwise the probe's error says what is still amiss,
// and the last one goes into the error of giving up.
func await(ctx context.Context, patience time.Duration, probe func(context.Context) (done bool, err error)) error {
	began := time.Now()
	patientSince := began
	var wrongKeySince time.Time
	for {
		done, err := probe(unwatched{ctx})
		if errors.Is(err, errStillAtWork) {
			patientSince = time.Now()
		}
		if !errors.Is(err, fault.ErrTrust) {
			wrongKeySince = time.Time{}
		} else if wrongKeySince.IsZero() {
			wrongKeySince = time.Now()
		}
		outOfPatience := time.Since(patientSince) >= patience
		switch {
		case done:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case !wrongKeySince.IsZero() && (outOfPatience || time.Since(wrongKeySince) >= wrongKeyPatience):
			// Not wrapped: the marks of err are about a probe, and would pass for the stage's.
			err = fault.Errorf(fault.Unreachable, "it goes on showing a host key that is not trusted (%v)", err)
			return fault.Mark(err, fault.ErrTrust)
		case fault.Of(err) == fault.Usage:
			return err
		case outOfPatience:
			return fault.Mark(fault.Errorf(fault.Of(err), "gave up after %v: %v", patience, err), fault.ErrTimeout)
		}
		if err := progress.Sleep(ctx, probePause(time.Since(began), err)); err != nil {
			return err
		}
	}
}

// probePause returns how long to wait after a probe that has failed with err.
func probePause(waited time.Duration, err error) time.Duration {
	pause := min(max(waited/probePauseShare, shortestProbePause), longestProbePause)
	switch {
	case errors.Is(err, fault.ErrAuth):
		return max(pause, pauseAfterRefusedLogin)
	case errors.Is(err, fault.ErrTrust):
		return max(pause, pauseAfterWrongKey)
	}
	return pause
}

// awaitNode is await for a node of a run. The run trusts no new host key, and says how to.
func (r *roller) awaitNode(ctx context.Context, n *Node, probe func(context.Context) (done bool, err error)) error {
	err := await(ctx, r.patience(), probe)
	if errors.Is(err, fault.ErrTrust) {
		return fmt.Errorf("%w; if the new key is genuine, run: %s", err, remedy("hostkey refresh")(Names([]*Node{n})))
	}
	return err
}
