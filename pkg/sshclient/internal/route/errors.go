package route

import (
	"errors"
	"fmt"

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
