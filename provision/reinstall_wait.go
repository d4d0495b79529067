package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	defaultWait            = time.Hour
	firstPoll, slowestPoll = 100 * time.Millisecond, 10 * time.Second
	// probeTimeout bounds one look at a node. One that is starting drops packets.
	probeTimeout = 15 * time.Second
	// penaltyPause follows a look that reached sshd and ended without a login. OpenSSH 9.8 and later
	// charge 5 s for a refused login and 1 s for each handshake of a key scan, and lock a client out
	// that owes 15 s. A longer pause keeps the debt from growing.
	penaltyPause = 6 * time.Second
)

// errPenalized marks the error of a look after which poll must take the penaltyPause.
var errPenalized = errors.New("sshd may have given a penalty")

// penalizedIfReached marks the error of a login or a scan, unless that never reached sshd.
func penalizedIfReached(err error) error {
	if errors.Is(err, sshclient.ErrNoConnection) || errors.Is(err, sshclient.ErrJumpHost) {
		return err
	}
	return fault.Mark(err, errPenalized)
}

// look makes one connection to a node, within the limit that all nodes share.
func (r *reinstallation) look(ctx context.Context, connect func(context.Context) error) error {
	if r.probes != nil {
		select {
		case r.probes <- struct{}{}:
			defer func() { <-r.probes }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return penalizedIfReached(connect(unwatched{ctx}))
}

// poll calls probe until it returns nil, or an error that waiting cannot mend. The
// pauses grow with the time that has passed, so that a long installation costs little.
func (r *reinstallation) poll(ctx context.Context, probe func(context.Context) error) error {
	patience := cmp.Or(r.WaitTimeout, defaultWait)
	began := time.Now()
	said := ""
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := probe(limited)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case limited.Err() != nil:
			return fault.Mark(fault.Errorf(fault.Unreachable, "gave up after %v: %s", patience, cmp.Or(said, "no answer")), fault.ErrTimeout)
		case fault.Of(err) == fault.Usage:
			return err
		case err.Error() != said:
			said = err.Error()
			progress.From(ctx).Update(strings.SplitN(said, ":", 2)[0]) // our own words
		}
		pause := min(max(firstPoll, time.Since(began)/10), slowestPoll)
		if errors.Is(err, errPenalized) {
			pause = max(pause, penaltyPause)
		}
		_ = progress.Sleep(limited, pause) // the next probe fails at once
	}
}

// unwatched keeps hundreds of failed probes out of the progress stream.
type unwatched struct{ context.Context }

func (unwatched) Value(any) any { return nil }

func (r *reinstallation) wait(_ context.Context, nodes nodeset.Set) (Step, error) {
	text := fmt.Sprintf("wait up to %v for ssh to answer from the new system", cmp.Or(r.WaitTimeout, defaultWait))
	return Step{
		Actions: []change.Action{{Nodes: nodes, Text: text}},
		Each: func(ctx context.Context, n *Node) error {
			if err := r.awaitKey(ctx, n); err != nil {
				return r.stillArmed(n, err)
			}
			// A changed key proves that the installer has run, so a link that stays can go at once. If
			// this fails, StageUnlink tries again.
			if r.disarm != nil && n.Facts[factOldKeys] != "" && r.disarm(ctx, n) == nil {
				r.disarmed.set(n.Name, true)
			}
			return nil
		},
	}, nil
}

// stillArmed adds to the error of a node that was reset how to disarm it.
func (r *reinstallation) stillArmed(n *Node, err error) error {
	state := "unless it has booted from the network it is still armed"
	if r.Booter.KeepsLinks() {
		state = "it is still armed"
	}
	return fmt.Errorf("%w; %s; to disarm it, run: %s", err, state, DisarmCommands(Names([]*Node{n}), r.Booter))
}

// namingKeptLink returns work whose error says so if the node's link is still in place.
func (r *reinstallation) namingKeptLink(work func(context.Context, *Node) error) func(context.Context, *Node) error {
	return func(ctx context.Context, n *Node) error {
		err := work(ctx, n)
		if err != nil && r.Booter.KeepsLinks() && !r.disarmed.get(n.Name) {
			return r.stillArmed(n, err)
		}
		return err
	}
}

// awaitKey waits until ssh answers with a key that was not the old system's, and the
// one-shot link has been served. A node that boots from its disk does neither.
func (r *reinstallation) awaitKey(ctx context.Context, n *Node) error {
	return r.poll(ctx, func(ctx context.Context) error {
		var keys sshclient.HostKeys
		err := r.look(ctx, func(ctx context.Context) (err error) {
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			keys, err = r.Keys.ScanKeys(ctx, r.Shell.target(n.Name))
			return err
		})
		if err != nil {
			return fmt.Errorf("no ssh: %w", err)
		}
		if err := r.checkNewSystem(ctx, n, keys); err != nil {
			return fault.Mark(err, errPenalized)
		}
		r.seen.set(n.Name, keys)
		return nil
	})
}

// checkNewSystem says why the system that showed the keys may not be the new one.
func (r *reinstallation) checkNewSystem(ctx context.Context, n *Node, keys sshclient.HostKeys) error {
	old := strings.Fields(n.Facts[factOldKeys])
	if slices.ContainsFunc(keys.Keys, func(key sshclient.HostKey) bool { return slices.Contains(old, key.Base64) }) {
		return errors.New("ssh answers with the old host key: if the installation puts that back, use --keep-host-keys")
	}
	state, err := r.bootState(unwatched{ctx}, n)
	if err != nil {
		return fmt.Errorf("its boot link cannot be read: %w", err)
	}
	if state.Once != "" {
		return errors.New("ssh answers, but its boot link has not been served")
	}
	return nil
}

func (r *reinstallation) logIn(_ context.Context, nodes nodeset.Set) (Step, error) {
	actions := []change.Action{{
		Nodes: nodes,
		Via:   r.Shell.Via,
		Text:  "log in, and see that it has started since the reset",
	}}
	return Step{Actions: actions, Each: r.namingKeptLink(r.awaitLogin)}, nil
}

// awaitLogin waits on, since sshd answers before logins are allowed, and an installer's own
// sshd has another key than the system that follows it.
func (r *reinstallation) awaitLogin(ctx context.Context, n *Node) error {
	var refused error
	err := r.poll(ctx, func(ctx context.Context) error {
		var up time.Duration
		err := r.look(ctx, func(ctx context.Context) (err error) {
			up, err = r.Shell.uptime(ctx, r.Shell.target(n.Name))
			return err
		})
		if errors.Is(err, fault.ErrTrust) && r.awaitKey(ctx, n) == nil {
			refused = r.record(ctx, n)
			if refused != nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("no login: %w", err)
		}
		if reset, err := time.Parse(time.RFC3339Nano, n.Facts[factResetAt]); err == nil && up > time.Since(reset)+time.Second {
			return errors.New("the old system is still running")
		}
		return nil
	})
	return cmp.Or(refused, err)
}

func (r *reinstallation) cinc(_ context.Context, nodes nodeset.Set) (Step, error) {
	command := transport.Command{Argv: []string{r.Cinc.binary()}, RunToEnd: true}
	return r.Cinc.running(nil).step(nodes, r.Cinc.binary(), r.Cinc.runText(nil), command), nil
}

// script prepares the operator's check. It may change the node, so it is never killed.
func (r *reinstallation) script(_ context.Context, nodes nodeset.Set) (Step, error) {
	command := transport.Script(r.Check)
	command.Timeout = r.Shell.Timeout
	command.RunToEnd = true
	return r.Shell.step(nodes, "the check", transport.Quote("sh", "-c", r.Check), command), command.Check()
}
