package ipmi

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A program is ipmitool or ipmipower.
type program int

const (
	ipmitoolProgram program = iota
	ipmipowerProgram
)

// A toolLink is the [Link] that reaches one BMC through the programs. Its methods ignore
// their contexts: a run serves many BMCs, and so has the context of the [Batcher].
type toolLink struct {
	config Config
	worker *Worker
	tools  *Tools
	// suites has the cipher suite that has worked with each program.
	suites map[program]int
	// lacksIpmitool says that the host could not start that program.
	lacksIpmitool bool
}

// Link returns the way to a BMC through the programs. It may be used after Close.
func (w *Worker) Link(config Config) Link {
	return &toolLink{config: config, worker: w, tools: w.batcher.tools, suites: map[program]int{}}
}

func (l *toolLink) Close(context.Context) {}

// powerProgram is ipmitool over IPMI 1.5, if it is there. ipmipower may then drop a sound reply, and
// gets on only by resending, which would repeat a wrong password or a power action too.
func (l *toolLink) powerProgram() program {
	if l.tools.UseIpmipower && (!l.config.V15 || l.lacksIpmitool) {
		return ipmipowerProgram
	}
	return ipmitoolProgram
}

func (l *toolLink) PowerIsOn(context.Context) (bool, error) {
	tried := l.powerProgram()
	on, err := l.readPower(tried)
	if exit, ok := errors.AsType[*transport.ExitError](err); ok && tried == ipmitoolProgram && isNotExecutable(exit.Exit) {
		l.lacksIpmitool = true
	}
	if next := l.powerProgram(); next != tried {
		return l.readPower(next)
	}
	return on, err
}

func (l *toolLink) Control(ctx context.Context, c Control, admit func(context.Context) error) error {
	if l.suites[l.powerProgram()] == 0 {
		if _, err := l.PowerIsOn(ctx); err != nil {
			return notSent(err)
		}
	}
	if l.powerProgram() == ipmipowerProgram {
		return l.ipmipowerControl(c, admit)
	}
	return l.ipmitoolControl(c, admit)
}

// A suiteError says that the BMC turned a session down before it saw a password, so that
// another cipher suite may be tried.
type suiteError struct{ error }

// readPower reads the power state, and so learns the cipher suite. Neither program can be
// given a list of suites.
func (l *toolLink) readPower(p program) (bool, error) {
	status := l.ipmitoolStatus
	if p == ipmipowerProgram {
		status = l.ipmipowerStatus
	}
	var refused error
	for _, suite := range l.suitesToTry(p) {
		on, err := status(suite)
		if err == nil {
			l.suites[p] = suite
			l.config.hasLoggedIn = true
			return on, nil
		}
		if _, tryNext := errors.AsType[suiteError](err); !tryNext {
			return on, err
		}
		refused = err
	}
	return false, notSent(fault.Errorf(fault.Unreachable, "no session with %s: %w", l.config.address(), refused))
}

// suitesToTry lists cipher suites. Most BMCs take suite 3, so trying that first saves a run.
func (l *toolLink) suitesToTry(p program) []int {
	switch {
	case l.suites[p] != 0:
		return []int{l.suites[p]}
	case l.config.V15:
		return []int{3} // IPMI 1.5 has no suites, so one try is enough
	default:
		return []int{3, 17}
	}
}

// suite returns the cipher suite for a program, and finds it out if need be.
func (l *toolLink) suite(p program) (int, error) {
	if l.suites[p] == 0 {
		if _, err := l.readPower(p); err != nil {
			return 0, notSent(err)
		}
	}
	return l.suites[p], nil
}
