package transport

import (
	"context"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Sudo runs commands through sudo. The targets of one account should share a Sudo.
// The zero value serves where sudo wants no password.
//
// The password is asked for once, and sent only when sudo prompts. Until one host
// has accepted it, hosts try it one at a time. After a refusal no other host tries it,
// since a thousand wrong guesses would lock the account.
type Sudo struct {
	// Ask returns the password. If nil, a prompt fails the host.
	Ask func(ctx context.Context) (string, error)

	setUp sync.Once
	// turn is a lock that can be waited for with a context. It guards the fields below,
	// and a host keeps it for as long as that host tries the password.
	turn     chan struct{}
	password func() string // a function, so that printing a Sudo does not show the password
	accepted bool          // some host has accepted the password
	err      error         // why no further host gets a password
}

// obtain waits for the turn, and returns the password. If no host has accepted the
// password yet, isTrial is true, and the caller keeps the turn until it calls endTurn.
func (s *Sudo) obtain(ctx context.Context) (password string, isTrial bool, err error) {
	s.setUp.Do(func() { s.turn = make(chan struct{}, 1) })
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return "", false, context.Cause(ctx)
	}
	if err := s.askOnce(ctx); err != nil {
		s.endTurn()
		return "", false, err
	}
	password = s.password()
	if !s.accepted {
		return password, true, nil
	}
	s.endTurn()
	return password, false, nil
}

func (s *Sudo) endTurn() { <-s.turn }

// askOnce asks for the password, unless that was done before. The caller has the turn.
func (s *Sudo) askOnce(ctx context.Context) error {
	if s.err != nil || s.password != nil {
		return s.err
	}
	if s.Ask == nil {
		s.err = fault.Errorf(fault.Usage,
			"sudo wants a password, and there is nobody to ask; use a terminal or a NOPASSWD rule")
		return s.err
	}
	password, err := s.Ask(ctx)
	if err != nil {
		// If only this host's run has ended, the next host may ask again.
		if ctx.Err() == nil {
			s.err = err
		}
		return err
	}
	s.password = func() string { return password }
	return nil
}
