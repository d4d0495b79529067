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
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	defaultWait            = time.Hour
	firstPoll, slowestPoll = 100 * time.Millisecond, 10 * time.Second
	// probeTimeout bounds one look at a node. One that is starting drops packets.
	probeTimeout = 15 * time.Second
)

// poll calls probe until it returns nil, or an error that waiting cannot mend. The
// pauses grow with the time that has passed, so that a long installation costs little.
func (r *reinstallation) poll(ctx context.Context, probe func(context.Context) error) error {
	patience, began, said := cmp.Or(r.WaitTimeout, defaultWait), time.Now(), ""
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
		_ = progress.Sleep(limited, min(max(firstPoll, time.Since(began)/10), slowestPoll)) // the next probe fails at once
	}
}

// unwatched keeps hundreds of failed probes out of the progress stream.
type unwatched struct{ context.Context }

func (unwatched) Value(any) any { return nil }

func (r *reinstallation) wait(_ context.Context, nodes nodeset.Set) (Step, error) {
	text := fmt.Sprintf("wait up to %v for ssh to answer from the new system", cmp.Or(r.WaitTimeout, defaultWait))
	return Step{Actions: []change.Action{{Nodes: nodes, Text: text}}, Each: func(ctx context.Context, n *Node) error {
		err := r.awaitKey(ctx, n)
		if err != nil {
			err = fmt.Errorf("%w; unless it has booted from the network it is still armed; to disarm it, run: %s", err, DisarmCommands(Names([]*Node{n}), r.PXE))
		}
		return err
	}}, nil
}

// awaitKey waits until ssh answers with a key that was not the old system's, and the
// one-shot link has been served. A node that boots from its disk does neither.
func (r *reinstallation) awaitKey(ctx context.Context, n *Node) error {
	old, links := splitLines(n.Facts[factOldKeys]), r.links.get(n.Name)
	return r.poll(ctx, func(ctx context.Context) error {
		scanning, cancel := context.WithTimeout(unwatched{ctx}, probeTimeout)
		defer cancel()
		keys, err := r.Keys.ScanKeys(scanning, r.Shell.target(n.Name))
		if err != nil {
			return fmt.Errorf("no ssh: %w", err)
		}
		if slices.ContainsFunc(keyLines(keys), func(line string) bool { return slices.Contains(old, line) }) {
			return errors.New("ssh answers with the old host key: if the installation puts that back, use --keep-host-keys")
		}
		if links.Once != "" {
			link := r.PXE.onceLink(links.Address)
			entries, err := r.PXE.survey(unwatched{ctx}, false, link)
			if err != nil {
				return fmt.Errorf("its boot link cannot be read: %w", err)
			} else if entries[link].link != "" {
				return errors.New("ssh answers, but its boot link has not been served")
			}
		}
		r.seen.set(n.Name, keys)
		return nil
	})
}

// logIn waits on, since sshd answers before logins are allowed, and an installer's own
// sshd has another key than the system that follows it.
func (r *reinstallation) logIn(_ context.Context, nodes nodeset.Set) (Step, error) {
	actions := []change.Action{{Nodes: nodes, Via: r.Shell.Via, Text: "log in, and see that it has started since the reset"}}
	return Step{Actions: actions, Each: func(ctx context.Context, n *Node) error {
		var refused error
		err := r.poll(ctx, func(ctx context.Context) error {
			up, err := r.Shell.uptime(unwatched{ctx}, r.Shell.target(n.Name))
			if errors.Is(err, fault.ErrTrust) && r.awaitKey(ctx, n) == nil {
				if refused = r.record(ctx, n); refused != nil {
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
	}}, nil
}

func (r *reinstallation) cinc(_ context.Context, nodes nodeset.Set) (Step, error) {
	return r.Cinc.step(nodes, r.Cinc.binary(), r.Cinc.runText(), r.Cinc.runCommand()), nil
}

func (r *reinstallation) script(_ context.Context, nodes nodeset.Set) (Step, error) {
	command := transport.Script(r.Check)
	command.Timeout = r.Shell.Timeout
	return r.Shell.step(nodes, "the check", transport.Quote("sh", "-c", r.Check), command), command.Check()
}
