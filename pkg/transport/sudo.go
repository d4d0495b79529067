package transport

import (
	"context"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Sudo runs commands through sudo; share one between the targets of an account.
// The zero value serves where sudo wants no password.
//
// The password is asked for once, and sent only when sudo prompts. Until one host
// has accepted it, hosts try it one at a time, and after a refusal none does:
// a thousand wrong guesses would lock the account.
type Sudo struct {
	// Ask returns the password. If nil, a prompt fails the host.
	Ask func(ctx context.Context) (string, error)

	setUp    sync.Once
	trial    chan struct{} // holds a token while a host may try; guards the rest
	password func() string
	accepted bool
	err      error
}

// obtain returns the password. If trying is true the caller must call settle.
func (s *Sudo) obtain(ctx context.Context) (password string, trying bool, err error) {
	s.setUp.Do(func() { s.trial = make(chan struct{}, 1) })
	select {
	case s.trial <- struct{}{}:
	case <-ctx.Done():
		return "", false, context.Cause(ctx)
	}
	switch {
	case s.err != nil || s.password != nil:
	case s.Ask == nil:
		s.err = fault.Errorf(fault.Usage, "sudo wants a password, and there is nobody to ask; use a terminal or a NOPASSWD rule")
	default:
		if password, err = s.Ask(ctx); err == nil {
			s.password = func() string { return password }
		} else if ctx.Err() == nil {
			s.err = err
		}
	}
	if s.err != nil {
		err = s.err
	}
	if err != nil {
		<-s.trial
		return "", false, err
	}
	if trying = !s.accepted; !trying {
		defer func() { <-s.trial }()
	}
	return s.password(), trying, nil
}
