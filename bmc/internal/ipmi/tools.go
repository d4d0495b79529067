package ipmi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// maxLine is the length at which a line from a program is cut.
	maxLine = 400
	// maxSessions stays below what sshd allows on one connection by default.
	maxSessions = 8
	// ipmipowerFanout is how many BMCs ipmipower serves at once by default.
	ipmipowerFanout = 64
	// quickAdmission is how long the jobs of a run may take to be admitted, before the
	// first of them must be admitted again.
	quickAdmission = 250 * time.Millisecond
	// withSbin finds programs that distributions keep off an ordinary user's PATH.
	withSbin = `PATH=$PATH:/usr/sbin:/sbin; `
)

// Tools are ipmitool and ipmipower on some host.
type Tools struct {
	Runner transport.Runner
	Target transport.Target
	// Ipmitool is the path of ipmitool.
	Ipmitool string
	// Ipmipower is the path of ipmipower.
	Ipmipower string
	// UseIpmipower leaves power to ipmipower, which can do nothing else.
	UseIpmipower bool
	// Limit is the most ipmitool processes at once.
	Limit int
	// Fanout is given to ipmipower. Zero leaves it its own.
	Fanout int

	once sync.Once
	// reserving is held while a run collects its slots and turns. Two runs that collected
	// theirs at the same time could wait for each other.
	reserving chan struct{}
	// slots has room for Limit processes.
	slots chan struct{}
}

// A job is one BMC's share of a run of a program.
type job struct {
	config Config
	// suite is the cipher suite.
	suite int
	// power is ipmipower's option. It is empty in a job for ipmitool.
	power string
	// args are ipmitool's command.
	args []string
	// input is a line for ipmitool's stdin. Unlike args, it shows in no process list.
	input string
	// dump says that ipmitool takes a file to write, whose bytes are the result.
	dump bool
	// changes says that the job changes something, and so is sent only once.
	changes bool
	// admit, if set, is asked just before the program starts, and can refuse the job.
	admit func(context.Context) error

	worker *Worker
	// done is closed when the fields below are filled in.
	done chan struct{}

	stdout []string
	stderr []string
	exit   int
	// err says why no result came back.
	err error
}

// run does the jobs with as few processes as their accounts and actions allow.
func (t *Tools) run(ctx context.Context, jobs []*job) {
	release := t.reserve(ctx, jobs)
	defer release()

	var runs sync.WaitGroup
	defer runs.Wait()
	sessions := make(chan struct{}, maxSessions)
	processes := make(chan struct{}, t.Limit)
	for _, group := range groupByProcess(jobs) {
		// A run of ipmitool has a process for each job, up to the limit. A run of ipmipower is one.
		program, atOnce, processCount := t.runIpmitool, t.Limit, min(len(group), t.Limit)
		if group[0].power != "" {
			program, atOnce, processCount = t.runIpmipower, cmp.Or(t.Fanout, ipmipowerFanout), 1
		}
		needed := append(slices.Repeat([]chan struct{}{processes}, processCount), sessions)
		for _, semaphore := range needed {
			semaphore <- struct{}{}
		}
		runs.Go(func() {
			runAdmitted(ctx, group, atOnce, program)
			for _, semaphore := range needed {
				<-semaphore
			}
		})
	}
}

// reserve waits until the limit allows a run and the jobs' BMCs are free, or until ctx ends.
// It returns the function that gives back what it has taken.
func (t *Tools) reserve(ctx context.Context, jobs []*job) (release func()) {
	t.once.Do(func() {
		t.reserving = make(chan struct{}, 1)
		t.slots = make(chan struct{}, t.Limit)
	})
	needed := slices.Repeat([]chan struct{}{t.slots}, min(len(jobs), t.Limit))
	seen := map[chan struct{}]bool{}
	for _, j := range jobs {
		if turn := j.config.Turn; !seen[turn] {
			seen[turn] = true
			needed = append(needed, turn)
		}
	}

	if !acquire(ctx, t.reserving) {
		return func() {}
	}
	defer func() { <-t.reserving }()
	var held []chan struct{}
	for _, semaphore := range needed {
		if !acquire(ctx, semaphore) {
			break
		}
		held = append(held, semaphore)
	}
	return func() {
		for _, semaphore := range held {
			<-semaphore
		}
	}
}

// acquire takes a place in a semaphore. It returns false if ctx ends first.
func acquire(ctx context.Context, semaphore chan struct{}) bool {
	select {
	case semaphore <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// A processKey has what jobs must have in common to share a run of a program.
type processKey struct {
	secretLines string
	input       string
	// The other fields matter only to ipmipower, whose answers do not tell ports apart.
	username  string
	privilege string
	power     string
	suite     int
	port      int
	mayResend bool
}

func (j *job) processKey() processKey {
	key := processKey{secretLines: j.config.secretLines(), input: j.input}
	if j.power != "" {
		key.username = j.config.Username
		key.privilege = j.config.Privilege
		key.power = j.power
		key.suite = j.suite
		key.port = j.config.Port
		key.mayResend = j.config.mayResendLogin()
	}
	return key
}

// groupByProcess gathers the jobs that can share a run, in the order of their first jobs.
func groupByProcess(jobs []*job) [][]*job {
	var groups [][]*job
	indexes := map[processKey]int{}
	for _, j := range jobs {
		key := j.processKey()
		i, known := indexes[key]
		if !known {
			i = len(groups)
			indexes[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], j)
	}
	return groups
}

// runAdmitted runs those of the jobs that may go ahead. If some must be admitted, a run has
// only as many jobs as the program does at once, since a job that waited inside the program
// would be sent on an old answer.
func runAdmitted(ctx context.Context, jobs []*job, atOnce int, run func(context.Context, []*job)) {
	if !slices.ContainsFunc(jobs, func(j *job) bool { return j.admit != nil }) {
		atOnce = len(jobs)
	}
	for part := range slices.Chunk(jobs, atOnce) {
		began := time.Now()
		admitted := admitEach(ctx, part)
		if len(admitted) > 1 && time.Since(began) > quickAdmission {
			// The first jobs may have passed on an answer that a slow one has since replaced.
			admitted = admitEach(ctx, admitted)
		}
		if len(admitted) > 0 {
			run(ctx, admitted)
		}
	}
}

// admitEach returns the jobs that may go ahead, and fails the others.
func admitEach(ctx context.Context, jobs []*job) []*job {
	var admitted []*job
	for _, j := range jobs {
		j.err = notSent(ctx.Err())
		if j.err == nil && j.admit != nil {
			j.err = j.admit(ctx)
		}
		if j.err == nil {
			admitted = append(admitted, j)
		}
	}
	return admitted
}

// noResultError returns the error of a job about which a run has said nothing. runErr is
// the error of the whole run, and may be nil.
func (t *Tools) noResultError(j *job, program string, runErr error) error {
	err := runErr
	if err == nil {
		err = fault.Errorf(fault.Unreachable,
			"%s on %s said nothing about %s", program, t.Target.Hostname(), j.config.Host)
	}
	switch {
	case j.changes && fault.Delivery(err) == nil:
		return outcomeUnknown(unreachable(err))
	case !j.changes && errors.Is(err, fault.ErrOutcomeUnknown):
		// The mark is about the run, and would be taken for that of a change to follow.
		return fault.Wrap(fault.Of(err), errors.New(err.Error()))
	default:
		return err
	}
}

// isNotExecutable reports whether a shell's exit status says that it could not start a program.
func isNotExecutable(exit int) bool { return exit == 126 || exit == 127 }

// cutLine trims a line from a program, and bounds its length.
func cutLine(line string) string {
	return fault.Excerpt(strings.TrimSpace(line), maxLine)
}
