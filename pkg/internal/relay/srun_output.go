package relay

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

var (
	// labelled matches a line of a task, which srun starts with the task's number.
	labelled = regexp.MustCompile(`^ *(\d+): (.*)$`)
	// launchFailed matches srun's report of a node, and the reason why no task started there.
	launchFailed = regexp.MustCompile(`^srun: error: Task launch for \S+ failed on node (\S+): (.*)`)
)

// A stream is one of srun's two outputs.
type stream int

const (
	stdoutStream stream = iota
	stderrStream
)

func (s *step) onStdout(line []byte) { s.onLine(line, stdoutStream) }
func (s *step) onStderr(line []byte) { s.onLine(line, stderrStream) }

// onLine handles one line of srun. That is a task's output, a task's report that it is ready,
// or a message of srun itself.
func (s *step) onLine(line []byte, from stream) {
	label, text, _ := bytes.Cut(bytes.TrimLeft(line, " "), []byte(": "))
	s.mu.Lock()
	m := s.tasks[string(label)]
	s.mu.Unlock()
	if m != nil && s.onOutput(m, text, from) {
		return
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	node, isReady := strings.CutPrefix(string(text), "ready ")
	switch {
	case isReady && m == nil && labelled.Match(line):
		s.onReady(string(label), node)
	case string(label) == "pid" && s.pid == "" && from == stdoutStream:
		s.pid = string(text)
	default:
		s.onMessage(string(line), from)
	}
}

// onMessage handles a line that is no part of the exchange with the tasks. The caller holds s.mu.
func (s *step) onMessage(line string, from stream) {
	failure := launchFailed.FindStringSubmatch(line)
	switch {
	case failure != nil && s.members[failure[1]] != nil:
		node, why := failure[1], failure[2]
		s.members[node].end(fault.Errorf(fault.Unreachable, "its slurmd was not reached: %s", why))
	case strings.HasPrefix(line, "srun: error: Application launch failed"):
		s.lastMessage = line
		s.stop(errNoLaunch)
	case from == stderrStream && line != "" && line != noCPUBinding:
		s.lastMessage = line
	}
}

// noCPUBinding is what srun says to --cpu-bind where no plugin binds CPUs. It explains no failure.
const noCPUBinding = "srun: cluster configuration lacks support for cpu binding"

// onOutput passes a line of a task on to its member. It returns false if the text is neither
// a heartbeat nor base64, and so does not come from the task's script.
func (s *step) onOutput(m *member, text []byte, from stream) bool {
	m.missedBeats.Store(0)
	if from == stdoutStream {
		text = append(m.partialLine, text...)
		if start, isBeat := bytes.CutSuffix(text, []byte(beat)); isBeat {
			m.partialLine = start
			return true
		}
		m.partialLine = nil
	}
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return false
	}
	s.traffic.delivering.Add(1)
	m.write(from, data)
	s.traffic.delivering.Add(-1)
	s.traffic.received.Add(int64(len(data)))
	return true
}

// onReady records that the task with the label runs on the node. The caller holds s.mu.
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

// lines is a writer that calls each for every whole line. It cuts a line that is far longer
// than any line of a task.
type lines struct {
	each    func([]byte)
	partial []byte
}

func (l *lines) Write(p []byte) (int, error) {
	const longest = 1024
	for piece := range bytes.Lines(p) {
		piece, endsLine := bytes.CutSuffix(piece, []byte("\n"))
		room := longest - len(l.partial)
		l.partial = append(l.partial, piece[:min(len(piece), room)]...)
		if endsLine {
			l.each(l.partial)
			l.partial = l.partial[:0]
		}
	}
	return len(p), nil
}
