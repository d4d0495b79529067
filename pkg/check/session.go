package check

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A probe is a script that runs on a node, beside the others of its session.
type probe struct {
	// name tells the probe from the others, also from one session to the next.
	name   string
	script string
	// inline says that the script is the body of a function in the session's shell. That
	// saves a process, and lets it use the functions of session.sh.
	inline bool
	// lastLineOnly leaves all other lines on the node, however many they are.
	lastLineOnly bool
}

// An ending says how far a probe got.
type ending int

const (
	unfinished ending = iota
	exited
	tooLong
	stuck // it was not started, because a process of an earlier session is stuck
)

// An answer is what a probe has left.
type answer struct {
	ending       ending
	lines        []string
	exit         int
	stuckProgram string
	firstLineAt  time.Time
	size         int // of lines, in bytes
}

// trouble says why the answer is incomplete. It is empty for a probe that has exited.
func (a *answer) trouble(timeout time.Duration) string {
	switch a.ending {
	case unfinished:
		return fmt.Sprintf("no answer within %v", timeout)
	case tooLong:
		return "the output is too long"
	case stuck:
		return a.stuckProgram + " of an earlier run is still stuck in the kernel"
	}
	return ""
}

// The bounds of what is kept of a node's output. A node that runs session.sh keeps to
// those on lines by itself.
const (
	maxLineBytes  = 2100
	maxProbeLines = 20_000
	maxProbeBytes = 4 << 20
)

//go:embed session.sh
var sessionSource string

var sessionFunctions = sync.OnceValue(func() string { return withoutComments(sessionSource) })

// withoutComments drops the comment lines and the indentation of a script.
func withoutComments(script string) string {
	var out strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimLeft(line, "\t")
		if !strings.HasPrefix(line, "#") {
			out.WriteString(line)
		}
	}
	return out.String()
}

// sessionScript returns the script that runs the probes on a node. It is one compound
// command, so that none of it runs if only a part arrives.
func (c *Client) sessionScript(node string, probes []probe, timeout time.Duration) string {
	var script strings.Builder
	fmt.Fprintf(&script, "{\n_end=%s _seconds=%.0f _slurm=%t\n", rand.Text(), math.Ceil(timeout.Seconds()), c.options.Slurm != nil)
	script.WriteString(sessionFunctions())
	for i, p := range probes {
		// The script is kept out of the arguments of sh, where "pgrep -f" would find it.
		body := "export CLUSTERCTL_SCRIPT=" + transport.Quote(p.script) + `; _apart sh -c 'eval "$CLUSTERCTL_SCRIPT"'`
		if p.inline {
			body = "export LC_ALL=C\n" + withoutComments(p.script)
		}
		relay := "_relay"
		if p.lastLineOnly {
			relay = "_relay_last"
		}
		fmt.Fprintf(&script, "_probe%d() {\n%s\n}\n", i, body)
		// The probe holds none of the session's own pipes, so sshd does not wait for it.
		fmt.Fprintf(&script, "_run %d _probe%d </dev/null 2>&1 | %s %[2]d &\n", probeNumber(node, p), i, relay)
	}
	script.WriteString("wait\n}\n")
	return script.String()
}

// probeNumber returns the number that marks the processes of a probe; see session.sh. As
// a limit in KiB it exceeds any memory, and has 16 digits in bytes. The next 1023 numbers
// are the probe's too. The node's name counts because containers may share their processes.
func probeNumber(node string, p probe) uint64 {
	hash := fnv.New32a()
	hash.Write([]byte(node + " " + p.name))
	return 1<<40 + uint64(hash.Sum32())<<10
}

// runProbes runs the probes in one session, and returns their answers by name. The runner
// ends the session at the timeout, with every process of it that can be ended.
func (c *Client) runProbes(ctx context.Context, node string, probes []probe, timeout time.Duration) (map[string]*answer, error) {
	reader := &answerReader{answers: make([]answer, len(probes))}
	var complaints lastBytes
	// The script goes on stdin, which neither "ps" nor the log of sudo shows.
	command := transport.Script(`eval "$(cat)"`)
	command.Stdin = strings.NewReader(c.sessionScript(node, probes, timeout))
	command.Stdout = reader
	command.Stderr = &complaints
	command.Timeout = timeout

	exit, err := c.options.Runner.Run(ctx, c.target(node), command)
	// A timeout of another class means that the node fell silent, and not that a probe hung.
	timedOut := errors.Is(err, fault.ErrTimeout) && fault.Of(err) == fault.Failed
	if err != nil && !timedOut {
		return nil, err
	}
	answers := map[string]*answer{}
	for i, p := range probes {
		a := &reader.answers[i]
		if a.ending == unfinished && !timedOut {
			return nil, endedEarly(p, exit, complaints)
		}
		answers[p.name] = a
	}
	return answers, nil
}

// endedEarly is the error of a session that ended with no word of one of its probes.
func endedEarly(p probe, exit int, complaints lastBytes) error {
	text := fmt.Sprintf("the shell on the node ended before the %s did (exit %d)", p.name, exit)
	if said := printable(string(complaints), maxEvidence); said != "" {
		text += ": " + said
	}
	return fault.Errorf(fault.Failed, "%s", text)
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	const limit = 200
	kept := append(*b, p[max(0, len(p)-limit):]...)
	*b = kept[max(0, len(kept)-limit):]
	return len(p), nil
}

// An answerReader sorts the lines of a session by probe, and drops what it cannot place.
type answerReader struct {
	answers []answer
	partial []byte // the start of a line whose end has not come
}

func (r *answerReader) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		text, isWhole := bytes.CutSuffix(piece, []byte("\n"))
		room := maxLineBytes - len(r.partial)
		r.partial = append(r.partial, text[:min(len(text), room)]...)
		if isWhole {
			r.readLine(string(r.partial))
			r.partial = r.partial[:0]
		}
	}
	return len(p), nil
}

func (r *answerReader) readLine(line string) {
	number, rest, _ := strings.Cut(line, " ")
	kind, text, _ := strings.Cut(rest, " ")
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(r.answers) || r.answers[i].ending != unfinished {
		return
	}
	a := &r.answers[i]
	switch kind {
	case ":":
		a.add(strings.TrimRight(text, "\r"))
	case "=":
		if exit, err := strconv.Atoi(text); err == nil {
			a.ending = exited
			a.exit = exit
		}
	case "+":
		a.ending = tooLong
	case "!":
		a.ending = stuck
		a.stuckProgram = text
	}
}

func (a *answer) add(line string) {
	if line == "" {
		return
	}
	if len(a.lines) == 0 {
		a.firstLineAt = time.Now()
	}
	a.lines = append(a.lines, line)
	a.size += len(line)
	if a.size > maxProbeBytes || len(a.lines) > maxProbeLines {
		a.ending = tooLong
	}
}
