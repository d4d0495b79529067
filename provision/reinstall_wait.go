package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

// ErrOldHostKey marks the error of a node that went on showing the host key that the reinstall had
// forgotten. If the installation puts that key back, set [ReinstallOptions.KeepHostKeys].
var ErrOldHostKey = errors.New("ssh answers with the old host key")

var errOldSystem = errors.New("the old system is still running")

// wait prepares [StageWait].
func (r *reinstallation) wait(_ context.Context, nodes nodeset.Set) (Step, error) {
	text := fmt.Sprintf("wait up to %v for ssh to answer from the new system", r.waitTimeout())
	var unchecked []string
	if r.KeepHostKeys && !r.tellsOfInstallation() {
		unchecked = []string{"whether a node was installed or has only restarted, since neither its host key nor the boot service tells"}
	}
	return Step{
		Actions:   []change.Action{{Nodes: nodes, Text: text}},
		Unchecked: unchecked,
		Each: func(ctx context.Context, n *Node) error {
			if err := r.awaitKey(ctx, n); err != nil {
				return r.stillArmed(n, err)
			}
			r.disarmEarly(ctx, n)
			return nil
		},
	}, nil
}

// awaitKey waits until ssh answers with a key that was not the old system's, and the
// one-shot link has been served. A node that boots from its disk does neither.
func (r *reinstallation) awaitKey(ctx context.Context, n *Node) error {
	return r.poll(ctx, func(ctx context.Context) error {
		keys, err := r.probeKeys(ctx, n)
		if err != nil {
			return fmt.Errorf("no ssh: %w", err)
		}
		if err := r.checkNewSystem(ctx, n, keys); err != nil {
			return fault.Mark(err, errPenalized)
		}
		r.newKeys.set(n.Name, keys)
		return nil
	})
}

// probeKeys asks a node for its host keys.
func (r *reinstallation) probeKeys(ctx context.Context, n *Node) (sshclient.HostKeys, error) {
	var keys sshclient.HostKeys
	err := r.probe(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		var err error
		keys, err = r.Keys.ScanKeys(ctx, r.Shell.target(n.Name))
		return err
	})
	return keys, err
}

// checkNewSystem says why the system that showed the keys may not be the new system.
func (r *reinstallation) checkNewSystem(ctx context.Context, n *Node, keys sshclient.HostKeys) error {
	oldWords := strings.Fields(n.Facts[factOldKeys])
	for _, key := range keys.Keys {
		if slices.Contains(oldWords, key.Base64) {
			return ErrOldHostKey
		}
	}
	if r.Booter.KeepsLinks() {
		return nil
	}
	state, err := r.bootState(unwatched{ctx}, n)
	switch {
	case errors.Is(err, ErrNoBootStatus):
		return nil
	case err != nil:
		return fmt.Errorf("its boot link cannot be read: %w", err)
	case state.Ageless:
		return errors.New("ssh answers, but the provisioner still has it armed: " +
			"if an installation never disarms its node, set services.boot.staysArmed")
	case state.Once != "":
		return errors.New("ssh answers, but its boot link has not been served")
	}
	return nil
}

// tellsOfInstallation reports whether the boot service shows that a node has booted its installer.
func (r *reinstallation) tellsOfInstallation() bool {
	provisioner, isProvisioner := r.Booter.(*Provisioner)
	return !r.Booter.KeepsLinks() && (!isProvisioner || provisioner.hasStatus())
}

// logIn prepares [StageLogIn].
func (r *reinstallation) logIn(_ context.Context, nodes nodeset.Set) (Step, error) {
	const text = "log in, and see that it has started since the reset"
	return Step{
		Actions: []change.Action{{Nodes: nodes, Via: r.Shell.Via, Text: text}},
		Each:    r.reportingKeptLink(r.awaitLogin),
	}, nil
}

// awaitLogin waits until a login works and the node has started since its reset. A known host key
// is not enough, because sshd answers before logins are allowed.
//
// An installer's own sshd has another key than the system that follows it. So if the key changes
// again, awaitLogin judges and records the new key too.
func (r *reinstallation) awaitLogin(ctx context.Context, n *Node) error {
	var keyErr error
	err := r.poll(ctx, func(ctx context.Context) error {
		uptime, err := r.probeUptime(ctx, n)
		if errors.Is(err, fault.ErrTrust) {
			keyErr = r.recordChangedKey(ctx, n)
		}
		if keyErr != nil {
			return nil // ends the wait, which cannot mend a refused key
		}
		if err != nil {
			return fmt.Errorf("no login: %w", err)
		}
		if resetAt, err := resetTime(n); err == nil && startedBefore(resetAt, uptime) {
			return errOldSystem
		}
		return nil
	})
	if keyErr != nil {
		return keyErr
	}
	return err
}

// recordChangedKey waits for the key that the node shows now, and records it. It fails only if the
// key is refused or cannot be recorded. If no key comes, the wait for a login runs out as well.
func (r *reinstallation) recordChangedKey(ctx context.Context, n *Node) error {
	if err := r.awaitKey(ctx, n); err == nil {
		return r.record(ctx, n)
	}
	return nil
}

// probeUptime logs in to a node, and returns how long ago the node started.
func (r *reinstallation) probeUptime(ctx context.Context, n *Node) (time.Duration, error) {
	var uptime time.Duration
	err := r.probe(ctx, func(ctx context.Context) error {
		var err error
		uptime, err = r.Shell.uptime(ctx, r.Shell.target(n.Name))
		return err
	})
	return uptime, err
}

// resetTime returns when the node's reset was due.
func resetTime(n *Node) (time.Time, error) { return time.Parse(time.RFC3339Nano, n.Facts[factResetAt]) }

// startedBefore reports whether a system with this uptime was already running at a moment.
func startedBefore(moment time.Time, uptime time.Duration) bool {
	const tolerance = time.Second
	return uptime > time.Since(moment)+tolerance
}
