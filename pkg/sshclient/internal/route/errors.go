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
	// ErrNotForwarded means that the jump host refused to connect to the host, and did
	// not say that the host is down. The jump host may be at a limit of its own.
	ErrNotForwarded = errors.New("not forwarded")
)

// Unreachable returns the error of a connection that failed before anything was sent.
func Unreachable(text string, marks ...error) error {
	return fault.Mark(fault.Errorf(fault.Unreachable, "%s", text), append(marks, fault.ErrNotSent)...)
}

// NoAnswer returns the error of a host that did not take the connection in time.
func (rt *Route) NoAnswer() error {
	return Unreachable(fmt.Sprintf("no answer within %v", rt.ConnectTimeout()), fault.ErrTimeout, ErrNoConnection)
}

// Silent returns the error of a host that took the connection, and did not finish the login in time.
func (rt *Route) Silent() error {
	return Unreachable(fmt.Sprintf("no ssh handshake within %v", rt.ConnectTimeout()), fault.ErrTimeout)
}

// Dropped returns the error of a host that hung up before the handshake. The text names
// two causes, since the server sends the same for both.
func Dropped(marks ...error) error {
	return Unreachable("the server closed the connection before the handshake; it may be past its MaxStartups, "+
		"or its PerSourcePenalties may have locked this machine out after scans or failed logins: "+
		"wait, or add this machine to its PerSourcePenaltyExemptList", marks...)
}

// HungUp returns the error of a host that hung up during the handshake.
func HungUp(marks ...error) error {
	return Unreachable("the server closed the connection during the handshake", marks...)
}

// Refused returns the error of a host that RefuseConnection applies to.
func Refused(reason string) error {
	return Unreachable("the ssh configuration refuses the connection: " + reason)
}

// Refusal returns an error if RefuseConnection applies to the host or to one of its jump
// hosts. Nothing must be dialled then.
func (rt *Route) Refusal() error {
	if reason := rt.settings.first("refuseconnection"); reason != "" {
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

// AsJump puts the name of a jump host before its error. It drops the marks that
// invite another attempt, since the jump host has had its attempts.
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
	ErrKeyUnknown = untrusted("its host key is not known; check and record it with: clusterctl hostkey refresh")
	ErrKeyChanged = untrusted("its host key has changed; if it was reinstalled, run: clusterctl hostkey refresh")
	ErrKeyRevoked = untrusted("its host key is revoked")
)

func untrusted(text string) error { return Unreachable(text, fault.ErrTrust) }

// Failures that both transports word alike.
var (
	ErrNoSuchName  = Unreachable("its name does not resolve")
	ErrTooManyKeys = Unreachable(
		"the server stopped after too many wrong keys; name the right one with IdentityFile", fault.ErrAuth)
)

// LoginRefused returns the error of a login that the server refused. The detail, which
// may be empty, follows the first words as it is.
func (rt *Route) LoginRefused(detail string) error {
	return Unreachable(fmt.Sprintf("login as %s refused%s", rt.User, detail), fault.ErrAuth)
}
