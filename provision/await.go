package provision

import (
	"context"
	"errors"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	// The pause between two probes is a share of the time that has passed, within these bounds.
	probePauseShare    = 60
	shortestProbePause = 100 * time.Millisecond
	longestProbePause  = 5 * time.Second

	// Since OpenSSH 9.8, sshd adds up penalties for an address, and locks the address out from 15 s.
	// A handshake with no login costs 1 s and a failed login 5 s, so these pauses are longer.
	pauseAfterWrongKey     = 3 * time.Second
	pauseAfterRefusedLogin = 12 * time.Second

	// wrongKeyTimeout is how long a node may show a wrong host key. It is not zero, since an early
	// stage of a boot may run an sshd of its own.
	wrongKeyTimeout = 30 * time.Second
)

// A probeFunc looks at a node once. If done is true, the wait ends with err. Otherwise err says what
// is still amiss.
type probeFunc = func(ctx context.Context) (done bool, err error)

// errStillAtWork is what a probe returns while the node makes progress. The timeout then starts anew.
var errStillAtWork = errors.New("it is still at work")

// await calls the probe until it is done. After the timeout await gives up, and quotes the probe's
// last error. It gives up sooner if the node keeps showing a wrong host key, or on a usage error.
func await(ctx context.Context, timeout time.Duration, probe probeFunc) error {
	began := time.Now()
	deadline := began.Add(timeout)
	var wrongKeySince time.Time
	for {
		done, err := probe(unwatched{ctx})
		if done {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errStillAtWork) {
			deadline = time.Now().Add(timeout)
		}
		timedOut := !time.Now().Before(deadline)

		wrongKey := errors.Is(err, fault.ErrTrust)
		if !wrongKey {
			wrongKeySince = time.Time{}
		} else if wrongKeySince.IsZero() {
			wrongKeySince = time.Now()
		}

		switch {
		case wrongKey && (timedOut || time.Since(wrongKeySince) >= wrongKeyTimeout):
			err = fault.Errorf(fault.Unreachable,
				"it goes on showing a host key that is not trusted (%w)", quoteError(err))
			return fault.Mark(err, fault.ErrTrust)
		case fault.Of(err) == fault.Usage:
			return err
		case timedOut:
			err = fault.Errorf(fault.Of(err), "gave up after %v: %w", timeout, quoteError(err))
			return fault.Mark(err, fault.ErrTimeout)
		}
		if err := progress.Sleep(ctx, probePause(time.Since(began), err)); err != nil {
			return err
		}
	}
}

// probePause returns how long to wait after a probe that has failed with err.
func probePause(waited time.Duration, err error) time.Duration {
	pause := waited / probePauseShare
	pause = max(pause, shortestProbePause)
	pause = min(pause, longestProbePause)
	switch {
	case errors.Is(err, fault.ErrAuth):
		return max(pause, pauseAfterRefusedLogin)
	case errors.Is(err, fault.ErrTrust):
		return max(pause, pauseAfterWrongKey)
	}
	return pause
}
