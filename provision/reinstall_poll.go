package provision

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

const (
	// defaultWait is how long a node is waited for, unless the options say otherwise.
	defaultWait = time.Hour

	// The pause between two polls is a share of the time that has passed, within these bounds.
	pollPauseShare    = 10
	shortestPollPause = 100 * time.Millisecond
	longestPollPause  = 10 * time.Second

	// probeTimeout bounds one probe, because a node that is starting drops packets.
	probeTimeout = 15 * time.Second

	// penaltyPause follows a probe that reached sshd and ended without a login. OpenSSH 9.8 and later
	// charge 5 s for a refused login and 1 s for each handshake of a key scan, and lock a client out
	// that owes 15 s. A longer pause keeps the debt from growing.
	penaltyPause = 6 * time.Second
)

// errPenalized marks the error of a probe after which poll must take the penaltyPause.
var errPenalized = errors.New("sshd may have given a penalty")

func (r *reinstallation) waitTimeout() time.Duration { return cmp.Or(r.WaitTimeout, defaultWait) }

// probe makes one connection to a node, within the limit that all nodes share. The error is marked
// errPenalized, unless the connection never reached sshd.
func (r *reinstallation) probe(ctx context.Context, connect func(context.Context) error) error {
	if r.probeSlots != nil {
		select {
		case r.probeSlots <- struct{}{}:
			defer func() { <-r.probeSlots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := connect(unwatched{ctx})
	if errors.Is(err, sshclient.ErrNoConnection) || errors.Is(err, sshclient.ErrJumpHost) {
		return err
	}
	return fault.Mark(err, errPenalized)
}

// poll calls check until it returns nil, or an error that waiting cannot mend, or until the time to
// wait is over. Any other error of check says what is still amiss, and is shown as progress.
func (r *reinstallation) poll(ctx context.Context, check func(context.Context) error) error {
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, r.waitTimeout())
	defer cancel()
	var amiss error
	for {
		err := check(limited)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case limited.Err() != nil:
			return gaveUpPolling(r.waitTimeout(), amiss)
		case fault.Of(err) == fault.Usage:
			return err
		}
		if amiss == nil || amiss.Error() != err.Error() {
			ownWords, _, _ := strings.Cut(err.Error(), ":") // the rest may come from the node
			progress.From(ctx).Update(ownWords)
		}
		amiss = err
		_ = progress.Sleep(limited, pollPause(time.Since(began), err)) // if time is up, the next check fails at once
	}
}

// pollPause returns how long to wait after a check that has failed with err. The pauses grow with
// the time that has passed, so that a long installation costs little.
func pollPause(waited time.Duration, err error) time.Duration {
	pause := min(max(waited/pollPauseShare, shortestPollPause), longestPollPause)
	if errors.Is(err, errPenalized) {
		return max(pause, penaltyPause)
	}
	return pause
}

// gaveUpPolling returns the error of a wait that is over. It quotes what was last amiss, if anything.
// That error is not wrapped, since its marks are about one probe and would pass for the stage's.
func gaveUpPolling(waited time.Duration, amiss error) error {
	cause := "no answer"
	if amiss != nil {
		cause = amiss.Error()
	}
	err := fault.Errorf(fault.Unreachable, "gave up after %v: %s", waited, cause)
	if errors.Is(amiss, ErrOldHostKey) {
		return fault.Mark(err, fault.ErrTimeout, ErrOldHostKey)
	}
	return fault.Mark(err, fault.ErrTimeout)
}
