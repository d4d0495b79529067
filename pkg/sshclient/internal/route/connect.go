package route

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Marks for the error of one attempt to connect.
var (
	// ErrNoConnection means that TCP was refused or timed out.
	ErrNoConnection = errors.New("no connection")
	// ErrDropped means that the server hung up before it spoke, as MaxStartups and
	// PerSourcePenalties have it do.
	ErrDropped = errors.New("dropped")
)

const betweenAttempts = time.Second

// ConnectTimeout bounds one attempt to connect and log in.
func (rt *Route) ConnectTimeout() time.Duration {
	if d := rt.duration("connecttimeout"); d > 0 {
		return d
	}
	return 10 * time.Second
}

func (rt *Route) attempts() int { return rt.e.number("connectionattempts", 1) }

// Allowance is the longest that connecting can take, over all hops.
func (rt *Route) Allowance() time.Duration {
	if rt == nil {
		return 0
	}
	return time.Duration(rt.attempts())*(rt.ConnectTimeout()+betweenAttempts) - betweenAttempts + rt.Via.Allowance()
}

// Retry calls attempt until it succeeds, or fails in a way that trying again
// cannot mend or might repeat a command.
func (rt *Route) Retry(ctx context.Context, attempt func() error) error {
	began := time.Now()
	tries := 1
	backOff := 40 * time.Millisecond
	for {
		err := attempt()
		wait := betweenAttempts
		switch {
		case errors.Is(err, ErrDropped) && time.Since(began) < rt.ConnectTimeout():
			wait = backOff/2 + rand.N(backOff)
			backOff = min(2*backOff, betweenAttempts)
		case errors.Is(err, ErrNoConnection) && tries < rt.attempts():
			tries++
		default:
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fault.Mark(context.Cause(ctx), fault.ErrNotSent)
		}
	}
}

// Unreachable is the error of a connection that failed before anything was sent.
func Unreachable(text string, marks ...error) error {
	return fault.Mark(fault.Errorf(fault.Unreachable, "%s", text), append(marks, fault.ErrNotSent)...)
}

// Silent is the error of a host that took the connection and did not log us in.
func (rt *Route) Silent() error {
	return Unreachable(fmt.Sprintf("no ssh handshake within %v", rt.ConnectTimeout()), fault.ErrTimeout)
}

// Dropped is the error of a host that hung up before the handshake. What the server
// sends is the same for both causes.
func Dropped(marks ...error) error {
	return Unreachable("the server closed the connection before the handshake; it may be past its MaxStartups, "+
		"or its PerSourcePenalties may have locked this machine out after scans or failed logins: "+
		"wait, or add this machine to its PerSourcePenaltyExemptList", marks...)
}

// Refused is the error of a host that RefuseConnection applies to.
func Refused(reason string) error {
	return Unreachable("the ssh configuration refuses the connection: " + reason)
}

// Refusal is not nil if RefuseConnection applies to the host or to one of its jump
// hosts. Nothing must be dialled then.
func (rt *Route) Refusal() error {
	if reason := rt.e.first("refuseconnection"); reason != "" {
		return Refused(reason)
	}
	if rt.Via == nil {
		return nil
	}
	if err := rt.Via.Refusal(); err != nil {
		return rt.Via.AsJump(err)
	}
	return nil
}

// ErrJumpHost marks a failure that is the jump host's, and not the target's.
var ErrJumpHost = errors.New("the jump host failed")

// AsJump puts the name of a jump host before its error. The marks for retrying
// are left behind: that host has had its attempts.
func (rt *Route) AsJump(err error) error {
	marks := []error{fault.ErrNotSent, ErrJumpHost}
	for _, mark := range []error{fault.ErrAuth, fault.ErrTrust, fault.ErrTimeout} {
		if errors.Is(err, mark) {
			marks = append(marks, mark)
		}
	}
	return fault.Mark(fault.Errorf(fault.Of(err), "jump host %s: %v", rt.Target.Hostname(), err), marks...)
}

// KeyAlias is the HostKeyAlias, or nothing.
func (rt *Route) KeyAlias() string { return strings.ToLower(rt.e.first("hostkeyalias")) }

// KeyName is the name under which known hosts files hold the host's key.
func (rt *Route) KeyName() string {
	if alias := rt.KeyAlias(); alias != "" {
		return alias
	}
	if rt.Port != 22 {
		return "[" + rt.Host + "]:" + strconv.Itoa(rt.Port)
	}
	return rt.Host
}

// KnownHostsFiles are the files that say which keys to trust, the user's first.
func (rt *Route) KnownHostsFiles() []string {
	return append(rt.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2"),
		rt.Paths("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")...)
}

// The ways in which a host key is not trusted. Their texts name no host, so that
// displays can fold nodes by cause.
var (
	ErrKeyUnknown = Unreachable("its host key is not known; check and record it with: clusterctl hostkey refresh", fault.ErrTrust)
	ErrKeyChanged = Unreachable("its host key has changed; if it was reinstalled, run: clusterctl hostkey refresh", fault.ErrTrust)
	ErrKeyRevoked = Unreachable("its host key is revoked", fault.ErrTrust)
)

// Failures that both transports word alike.
var (
	ErrNoSuchName  = Unreachable("its name does not resolve")
	ErrTooManyKeys = Unreachable("the server stopped after too many wrong keys; name the right one with IdentityFile", fault.ErrAuth)
)
