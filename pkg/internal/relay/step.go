package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// task runs on each node. It names its node, and waits for the command. The
// output travels as base64, because srun's labels add and move line ends; one dd
// for each read passes it on as it comes. Meanwhile it beats every $1 seconds.
const task = `exec 4>&2 2>/dev/null; cd ~root || cd /; echo "ready $SLURMD_NODENAME"; IFS= read -r line || exit 0; ` +
	`encode() { while chunk=$(dd bs=48k count=1 | base64) && [ -n "$chunk" ]; do echo "$chunk"; done; }; ` +
	`while [ "$1" != 0 ] && sleep "$1" >/dev/null 4>&- && kill -0 $$; do echo ` + beat + `; done & ` +
	`{ setsid sh -c "$line" 2>&1 >&3 3>&- 4>&- | encode >&4; } 3>&1 | encode; kill $!`

var (
	labelled     = regexp.MustCompile(`^ *(\d+): (.*)$`)
	launchFailed = regexp.MustCompile(`^srun: error: Task launch for \S+ failed on node (\S+): (.*)`)
	errNoLaunch  = errors.New("not all tasks started")
)

// A step is one run of srun.
type step struct {
	*group
	relay *Relay
	stop  context.CancelCauseFunc
	flow  flow

	mu       sync.Mutex
	tasks    map[string]*member // by label
	absent   map[string]*member // by node: those that have not reported yet
	allReady chan struct{}
	said     string
	pid      string // of srun
	lost     string // a node that fell silent; only watchBeats writes it
}

func newStep(r *Relay, g *group) *step {
	return &step{
		group:    g,
		relay:    r,
		tasks:    map[string]*member{},
		absent:   maps.Clone(g.members),
		allReady: make(chan struct{}),
	}
}

func (s *step) command() transport.Command {
	nodes, _ := nodeset.Of(slices.Collect(maps.Keys(s.members))...) // they came out of a set
	count := strconv.Itoa(nodes.Len())
	argv := []string{"sh", "-c", `echo "pid: $$"; exec "$@"`, "sh", "env"}
	for _, name := range preferences {
		argv = append(argv, "-u", name)
	}
	export := "--export=ALL"
	if s.relay.HasHooks {
		// The hooks of srun itself get srun's environment, and those of a task get the exported one.
		id := strconv.FormatUint(unusedJobID(), 10)
		argv = append(argv, "SLURM_JOB_ID="+id, "SLURM_JOBID="+id)
		export += ",SLURM_JOB_ID=" + id
	}
	argv = append(argv,
		"srun", "--no-allocate", "--nodelist="+nodes.Hostlist(), "--nodes="+count, "--ntasks="+count,
		"--job-name=clusterctl", "--label", "--quiet", "--disable-status", "--input=all", "--chdir=/", "--mpi=none",
		"--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--cpu-bind=none", export,
		"sh", "-c", task, "sh", strconv.FormatFloat(s.relay.Beat.Seconds(), 'f', -1, 64),
	)
	return transport.Command{Argv: argv}
}

// preferences are the variables with which root's profile would change the step, or add hooks to it.
var preferences = []string{
	"SLURM_UNBUFFEREDIO", "SLURM_JOB_ID", "SLURM_JOBID",
	"SLURM_PROLOG", "SLURM_EPILOG", "SLURM_TASK_PROLOG", "SLURM_TASK_EPILOG",
}

// unusedJobID returns an ID from the range that Slurm keeps for steps with no
// allocation. No real job has it, so a hook that cleans up after it removes nothing.
func unusedJobID() uint64 {
	const (
		first = 0xffff0000
		last  = 0xfffffffd
	)
	return first + rand.Uint64N(last-first)
}

// run ends every member, unless the step never got its command and some of the
// nodes are to blame for that.
func (s *step) run(ctx context.Context) {
	ctx, s.stop = context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	stdin, feed := io.Pipe()
	sent := false
	helpers.Go(func() { sent = s.feed(ctx, feed) })
	helpers.Go(func() { s.stopWhenUnwanted(ctx) })
	helpers.Go(func() { s.watchBeats(ctx) })

	c := s.command()
	c.Stdin = stdin
	c.Stdout = &lines{each: s.onStdout}
	c.Stderr = &lines{each: s.onStderr}
	exit, err := s.relay.Runner.Run(ctx, s.relay.Head, c)
	cause := context.Cause(ctx)
	s.stop(nil)
	_ = stdin.Close()
	helpers.Wait()

	if cause != nil && s.pid != "" && (s.lost != "" || !sent) {
		s.endSrun(context.WithoutCancel(ctx))
	}
	head := s.relay.Head.Hostname()
	blamed := s.members
	switch {
	case !sent && errors.Is(cause, errNoLaunch):
		if slices.ContainsFunc(slices.Collect(maps.Values(s.members)), (*member).hasEnded) {
			return
		}
		blamed = s.absent
		err = fault.Errorf(fault.Unreachable, "Slurm did not start a task there: %s", cmp.Or(s.said, "no answer"))
	case cause != nil:
		err = cause
	case err != nil:
		err = fmt.Errorf("srun on %s: %w", head, err)
	case sent:
		err = fault.Errorf(fault.Unreachable, "its task ended early: %s", cmp.Or(s.said, "the output was cut off"))
	default:
		err = &transport.ExitError{Program: "srun", Host: head, Exit: exit, Said: s.said}
	}
	for _, m := range blamed {
		m.end(err)
	}
}

// feed sends the command and its stdin once every task waits for them.
func (s *step) feed(ctx context.Context, w *io.PipeWriter) (sent bool) {
	defer w.Close()
	select {
	case <-s.allReady:
	case <-time.After(launchLimit):
		s.stop(errNoLaunch)
		return false
	case <-ctx.Done():
		return false
	}
	if !s.admit() {
		s.stop(errNoLaunch)
		return false
	}
	for _, m := range s.members {
		if !m.markSent() {
			s.stop(errNoLaunch)
			return false
		}
	}
	_, err := io.WriteString(w, s.line+"\n")
	if err == nil && s.relay.Stdin != nil {
		err = s.relay.Stdin(watchedStdin{Writer: w, flow: &s.flow})
	}
	if err != nil && !errors.Is(err, io.ErrClosedPipe) {
		s.stop(err)
	}
	return true
}

// stopWhenUnwanted does not wait for srun, which a background child can hold up.
func (s *step) stopWhenUnwanted(ctx context.Context) {
	for _, m := range s.members {
		select {
		case <-m.ended:
		case <-ctx.Done():
			return
		}
	}
	s.stop(nil)
}

func (s *step) onStdout(line []byte) { s.onLine(line, false) }
func (s *step) onStderr(line []byte) { s.onLine(line, true) }

func (s *step) onLine(line []byte, onStderr bool) {
	label, text, _ := bytes.Cut(bytes.TrimLeft(line, " "), []byte(": "))
	s.mu.Lock()
	m := s.tasks[string(label)]
	s.mu.Unlock()
	if m != nil && s.onOutput(m, text, onStderr) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if node, ready := strings.CutPrefix(string(text), "ready "); ready && m == nil && labelled.Match(line) {
		s.onReady(string(label), node)
	} else if string(label) == "pid" && s.pid == "" && !onStderr {
		s.pid = string(text)
	} else if failure := launchFailed.FindSubmatch(line); failure != nil && s.members[string(failure[1])] != nil {
		s.members[string(failure[1])].end(fault.Errorf(fault.Unreachable, "its slurmd was not reached: %s", failure[2]))
	} else if bytes.HasPrefix(line, []byte("srun: error: Application launch failed")) {
		s.said = string(line)
		s.stop(errNoLaunch)
	} else if onStderr && len(line) > 0 && string(line) != noCPUBinding {
		s.said = string(line)
	}
}

// noCPUBinding is what srun says to --cpu-bind where no plugin binds CPUs. It explains no failure.
const noCPUBinding = "srun: cluster configuration lacks support for cpu binding"

// onOutput reports whether the text is a task's own.
func (s *step) onOutput(m *member, text []byte, onStderr bool) bool {
	m.missed.Store(0)
	if !onStderr {
		var isBeat bool
		text, isBeat = bytes.CutSuffix(append(m.cut, text...), []byte(beat))
		if isBeat {
			m.cut = text
			return true
		}
		m.cut = nil
	}
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err == nil {
		s.flow.delivering.Add(1)
		m.write(onStderr, data)
		s.flow.delivering.Add(-1)
		s.flow.received.Add(int64(len(data)))
	}
	return err == nil
}

func (s *step) onReady(label, node string) {
	if s.absent[node] == nil {
		s.stop(fault.Errorf(fault.Usage, "Slurm reads the set as other nodes: it reached %q", node))
		return
	}
	s.tasks[label] = s.absent[node]
	delete(s.absent, node)
	if len(s.absent) == 0 {
		close(s.allReady)
	}
}

// lines passes on whole lines, cut at a length that no line of a task has.
type lines struct {
	each    func([]byte)
	partial []byte
}

func (l *lines) Write(p []byte) (int, error) {
	const longest = 1024
	for piece := range bytes.Lines(p) {
		piece, whole := bytes.CutSuffix(piece, []byte("\n"))
		l.partial = append(l.partial, piece[:min(len(piece), longest-len(l.partial))]...)
		if whole {
			l.each(l.partial)
			l.partial = l.partial[:0]
		}
	}
	return len(p), nil
}
