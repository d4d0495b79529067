package ipmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	maxLine = 400
	// maxSessions stays below what sshd allows on one connection by default.
	maxSessions = 8
	// ipmipowerFanout is how many BMCs ipmipower serves at once by default.
	ipmipowerFanout = 64
	// withSbin finds programs that distributions keep off an ordinary user's PATH.
	withSbin = `PATH=$PATH:/usr/sbin:/sbin; `
)

// Tools are ipmitool and ipmipower on some host.
type Tools struct {
	Runner              transport.Runner
	Target              transport.Target
	Ipmitool, Ipmipower string // their paths
	// UseIpmipower leaves power to ipmipower, which can do nothing else.
	UseIpmipower bool
	Limit        int // of ipmitool processes
	Fanout       int // for ipmipower; zero leaves it its own

	once  sync.Once
	door  chan struct{} // one run at a time gathers what it needs, so none waits for another's
	slots chan struct{}
}

// reserve waits until the jobs' BMCs are free and the limit allows the run, or ctx ends.
func (t *Tools) reserve(ctx context.Context, jobs []*job) (release func()) {
	t.once.Do(func() { t.door, t.slots = make(chan struct{}, 1), make(chan struct{}, t.Limit) })
	needed := append([]chan struct{}{t.door}, slices.Repeat([]chan struct{}{t.slots}, min(len(jobs), t.Limit))...)
	seen := map[chan struct{}]bool{}
	for _, j := range jobs {
		if !seen[j.config.Turn] {
			needed, seen[j.config.Turn] = append(needed, j.config.Turn), true
		}
	}
	var held []chan struct{}
	for _, place := range needed {
		select {
		case place <- struct{}{}:
			if place == t.door {
				defer func() { <-t.door }()
			} else {
				held = append(held, place)
			}
			continue
		case <-ctx.Done():
		}
		break
	}
	return func() {
		for _, place := range held {
			<-place
		}
	}
}

// A job is one BMC's share of a run.
type job struct {
	config  Config
	suite   int
	power   string   // ipmipower's option; empty for ipmitool
	args    []string // of ipmitool
	dump    bool     // ipmitool takes a file to write, whose bytes are the result
	changes bool
	// admit, if set, is asked just before the program starts, and can refuse the job.
	admit func(context.Context) error

	seat *Seat
	done chan struct{}

	stdout, stderr []string
	exit           int
	err            error // no result came back
}

// run does the jobs with as few processes as their accounts and actions allow.
func (t *Tools) run(ctx context.Context, jobs []*job) {
	defer t.reserve(ctx, jobs)()
	type kind struct {
		password, username, power string
		suite, port               int
	}
	var order []kind
	groups := map[kind][]*job{}
	for _, j := range jobs {
		k := kind{password: j.config.Password.Reveal()}
		if j.power != "" {
			// ipmipower leaves the port out of its answers.
			k.username, k.power, k.suite, k.port = j.config.Username, j.power, j.suite, j.config.Port
		}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], j)
	}
	// A run of ipmitool uses up the limit by itself, and one of ipmipower counts as one.
	var ipmipowers sync.WaitGroup
	defer ipmipowers.Wait()
	places := make(chan struct{}, min(t.Limit, maxSessions))
	for _, k := range order {
		if k.power == "" {
			runAdmitted(ctx, groups[k], t.Limit, t.runIpmitool)
			continue
		}
		places <- struct{}{}
		ipmipowers.Go(func() {
			defer func() { <-places }()
			runAdmitted(ctx, groups[k], cmp.Or(t.Fanout, ipmipowerFanout), t.runIpmipower)
		})
	}
}

// runAdmitted runs those of the jobs that may go ahead. If some must be admitted, a run has
// only as many jobs as the program does at once, since one that waited inside the program
// would be sent on an old answer.
func runAdmitted(ctx context.Context, jobs []*job, atOnce int, run func(context.Context, []*job)) {
	if !slices.ContainsFunc(jobs, func(j *job) bool { return j.admit != nil }) {
		atOnce = len(jobs)
	}
	for part := range slices.Chunk(jobs, atOnce) {
		began := time.Now()
		admitted := admit(ctx, part)
		if len(admitted) > 1 && time.Since(began) > quickAdmission {
			// The first jobs may have passed on an answer that a slow one has since replaced.
			admitted = admit(ctx, admitted)
		}
		if len(admitted) > 0 {
			run(ctx, admitted)
		}
	}
}

const quickAdmission = 250 * time.Millisecond

// admit returns the jobs that may go ahead, and fails the others.
func admit(ctx context.Context, jobs []*job) []*job {
	var admitted []*job
	for _, j := range jobs {
		j.err = fault.Mark(ctx.Err(), fault.ErrNotSent)
		if j.err == nil && j.admit != nil {
			j.err = j.admit(ctx)
		}
		if j.err == nil {
			admitted = append(admitted, j)
		}
	}
	return admitted
}

// lost fails a job of which the run, which ended with err, says nothing.
func (t *Tools) lost(j *job, program string, err error) {
	j.err = cmp.Or(err, fault.Errorf(fault.Unreachable, "%s on %s said nothing about %s", program, t.Target.Hostname(), j.config.Host))
	switch {
	case j.changes && fault.Delivery(j.err) == nil:
		j.err = fault.Mark(fault.Wrap(max(fault.Unreachable, fault.Of(j.err)), j.err), fault.ErrOutcomeUnknown)
	case !j.changes && errors.Is(j.err, fault.ErrOutcomeUnknown):
		// The mark is about the run, and would be taken for that of a change to follow.
		j.err = fault.Wrap(fault.Of(j.err), errors.New(j.err.Error()))
	}
}

func cut(line string) string {
	return fault.Excerpt(strings.TrimSpace(line), maxLine)
}

// toolLink reaches one BMC through a crew.
type toolLink struct {
	config Config
	seat   *Seat
	suites map[bool]int // the cipher suite that worked, by whether it was ipmipower's
}

// Link returns the way to a BMC through the programs. It may be used after Close.
func (s *Seat) Link(config Config) Link {
	return &toolLink{config: config, seat: s, suites: map[bool]int{}}
}

func (l *toolLink) Close(context.Context) {}

// errSuite says that the BMC turned a session down before it saw a password.
type errSuite struct{ error }

func (l *toolLink) PowerIsOn(context.Context) (bool, error) {
	return l.probe(l.seat.crew.tools.UseIpmipower)
}

// probe reads the power state, and so learns the cipher suite, for which neither
// program can be given a list. Most BMCs take 3, which saves a second run.
func (l *toolLink) probe(ipmipower bool) (on bool, err error) {
	suites, status := []int{3, 17}, l.ipmitoolStatus
	if known := l.suites[ipmipower]; known != 0 || l.config.V15 {
		suites = []int{cmp.Or(known, 3)}
	}
	if ipmipower {
		status = l.ipmipowerStatus
	}
	for _, suite := range suites {
		if on, err = status(suite); err == nil {
			l.suites[ipmipower] = suite
		}
		if _, refused := err.(errSuite); !refused { //nolint:errorlint // never wrapped
			return on, err
		}
	}
	return false, fault.Mark(fault.Errorf(fault.Unreachable, "no session with %s: %w", l.config.address(), err), fault.ErrNotSent)
}

// suite returns the cipher suite for a program, and finds it out if need be.
func (l *toolLink) suite(ipmipower bool) (int, error) {
	if l.suites[ipmipower] == 0 {
		if _, err := l.probe(ipmipower); err != nil {
			return 0, fault.Mark(err, fault.ErrNotSent)
		}
	}
	return l.suites[ipmipower], nil
}

func (l *toolLink) Control(_ context.Context, c Control, admit func(context.Context) error) error {
	if l.seat.crew.tools.UseIpmipower {
		return l.ipmipowerControl(c, admit)
	}
	lines, err := l.ipmitool("power "+c.word, &job{args: []string{"chassis", "power", c.word}, changes: true, admit: admit})
	if err == nil && !strings.Contains(strings.Join(lines, "\n"), "Chassis Power Control") {
		return fault.Mark(fault.Wrap(fault.Unreachable, fmt.Errorf("ipmitool did not confirm the action: %q", lines)), fault.ErrOutcomeUnknown)
	}
	return err
}
