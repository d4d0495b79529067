package relay

import (
	"bytes"
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

var (
	labelled     = regexp.MustCompile(`^ *(\d+): (.*)$`)
	launchFailed = regexp.MustCompile(`^srun: error: Task launch for \S+ failed on node (\S+): (.*)`)
	errNoLaunch  = errors.New("not all tasks started")
)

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
