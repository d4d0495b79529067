package bmc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

const (
	// passwordSettling is how long a BMC gets to start taking a password that it did not take at once.
	passwordSettling = 4 * time.Second
	// proofGrace is how long after an interrupt the login that follows a change may still take.
	proofGrace = 5 * time.Second
)

// A candidate is a password that a BMC may have.
type candidate struct {
	state PasswordState
	// bmc logs in with that password.
	bmc *BMC
}

// candidates returns the old password and then the new one, or the new one alone if they are the same.
func (r *passwordRun) candidates(old *BMC) []candidate {
	renewed := candidate{state: NewPassword, bmc: r.renewed[old.node]}
	if old.hasPasswordOf(renewed.bmc) {
		return []candidate{renewed}
	}
	return []candidate{{state: OldPassword, bmc: old}, renewed}
}

// survey finds out which password a BMC has, and changes nothing.
func (r *passwordRun) survey(ctx context.Context, c *call) (PasswordChange, error) {
	found, err := c.findPassword(ctx, r.candidates(c.BMC))
	return found, notSent(err)
}

// change gives a BMC the new password, unless it has that already.
func (r *passwordRun) change(ctx context.Context, c *call) (PasswordChange, error) {
	before, err := r.survey(ctx, c)
	if before.Has != OldPassword {
		return before, err
	}
	if lost := r.lostNode.Load(); lost != nil {
		return before, fault.Mark(fmt.Errorf("%s was left with another password than the old or the new one", *lost), fault.ErrNotTried)
	}

	// All that follows stays on the protocol that has answered.
	old := candidate{state: OldPassword, bmc: c.over(before.Protocol)}
	renewed := candidate{state: NewPassword, bmc: r.renewed[c.node].over(before.Protocol)}
	if err := renewed.bmc.checkIPMI(); err != nil && before.Protocol == IPMI {
		return before, notSent(err)
	}
	_, sendErr := c.logInWith(ctx, old.bmc, func(d driver) error { return d.setPassword(ctx, renewed.bmc.credential.Password) })
	if wasNotSent(sendErr) {
		return before, sendErr
	}

	after, err := c.prove(ctx, likelyPasswords(old, renewed, sendErr), sendErr)
	if after.Has == NeitherPassword || after.Has == ShortPassword {
		r.lostNode.Store(&c.node)
	}
	return after, err
}

// likelyPasswords returns the two passwords that a BMC most likely has after it was sent the
// new one, the likelier first. A third could lock the account.
func likelyPasswords(old, renewed candidate, sendErr error) []candidate {
	shortPassword, isLong := ipmi.CutShort(renewed.bmc.credential.Password)
	switch {
	case isOutrightRefusal(sendErr):
		return []candidate{old, renewed}
	case sendErr == nil && isLong && renewed.bmc.endpoint.Order[0] == IPMI:
		short := *renewed.bmc
		short.credential.Password = shortPassword
		return []candidate{renewed, {state: ShortPassword, bmc: &short}}
	default:
		return []candidate{renewed, old}
	}
}

// isOutrightRefusal reports whether err is the BMC's own no to a change.
func isOutrightRefusal(err error) bool { return err != nil && fault.Delivery(err) == nil }

// prove finds out which password a BMC has after the new one was sent, whatever the BMC has
// answered to that. The logins alone decide.
func (c *call) prove(ctx context.Context, likelyFirst []candidate, sendErr error) (PasswordChange, error) {
	patient, cancel := redfish.WithGrace(ctx, proofGrace)
	defer cancel()
	found, err := c.findPassword(patient, likelyFirst)
	mayChangeYet := !isOutrightRefusal(sendErr) && (found.Has == OldPassword || found.Has == "")
	if mayChangeYet && progress.Sleep(ctx, passwordSettling) == nil {
		found, err = c.findPassword(patient, likelyFirst)
	}

	switch {
	case found.Has == NewPassword:
		found.Changed = true
		return found, nil
	case found.Has == OldPassword && sendErr != nil:
		return found, sendErr
	case found.Has == OldPassword:
		return found, errors.New("the BMC accepted the new password, but goes on taking only the old one")
	case found.Has == ShortPassword:
		found.Credential = ""
		return found, errors.New("the BMC has kept only the first 16 bytes of the new password; log in with those, and set a shorter one")
	case likelyFirst[1].state == ShortPassword && found.Has == NeitherPassword:
		found.Has = UnknownPassword
		err = fault.Errorf(fault.Unreachable, "the BMC refuses it, and to try the old one too could lock the account")
	case found.Has != NeitherPassword:
		found.Has = UnknownPassword
	}
	return found, fault.Mark(afterSending("the new password was sent", err), fault.ErrOutcomeUnknown)
}

// findPassword logs in with each candidate until one works. It goes on only after a refusal.
func (c *call) findPassword(ctx context.Context, candidates []candidate) (PasswordChange, error) {
	// If only one try is left, it must not go to the password that has just failed.
	if refused := c.refusals(); refused.count > 0 && refused.credential == candidates[0].bmc.endpoint.Credential {
		candidates = slices.Concat(candidates[1:], candidates[:1])
	}
	var err error
	for _, next := range candidates {
		var protocol Protocol
		protocol, err = c.logInWith(ctx, next.bmc, func(d driver) error { return notSent(d.checkLogin(ctx)) })
		if err == nil {
			return PasswordChange{Has: next.state, Credential: next.bmc.endpoint.Credential, Protocol: protocol}, nil
		}
		if !errors.Is(err, fault.ErrAuth) {
			return PasswordChange{}, err
		}
	}
	if len(candidates) > 1 {
		err = fault.Errorf(fault.Unreachable, "%s takes neither the old nor the new password of %s", c.address(), c.credential.Username)
	}
	return PasswordChange{Has: NeitherPassword}, fault.Mark(err, fault.ErrAuth)
}

// logInWith does work in a login of its own, with the account of b. It counts a refusal, and
// sends nothing if one more could lock the account.
func (c *call) logInWith(ctx context.Context, b *BMC, work func(driver) error) (Protocol, error) {
	if err := b.checkMayTry(); err != nil {
		return "", err
	}
	b.forgetRefusal() // the BMC may take that password by now
	login := &call{BMC: b, worker: c.worker}
	defer login.leaveSession(ctx)
	protocol, err := login.change(ctx, work)
	if errors.Is(err, fault.ErrAuth) {
		b.countRefusal()
	}
	return protocol, err
}

// over returns the BMC with one protocol alone.
func (b *BMC) over(protocol Protocol) *BMC {
	other := *b
	other.endpoint.Order = []Protocol{protocol}
	return &other
}

func (d *redfishDriver) checkLogin(ctx context.Context) error { return d.conn.CheckLogin(ctx) }

func (d *redfishDriver) setPassword(ctx context.Context, password secrets.Value) error {
	account, err := d.conn.OwnAccount(ctx)
	if err != nil {
		return notSent(err)
	}
	if err := account.CheckLength(password); err != nil {
		return notSent(err)
	}
	return d.conn.SetPassword(ctx, account, password)
}

func (d ipmiDriver) checkLogin(ctx context.Context) error {
	_, err := d.link.PowerIsOn(ctx)
	return err
}

func (d ipmiDriver) setPassword(ctx context.Context, password secrets.Value) error {
	userID, err := ipmi.UserID(ctx, d.link, d.username)
	if err != nil {
		return notSent(err)
	}
	return ipmi.SetPassword(ctx, d.link, userID, password)
}
