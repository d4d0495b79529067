package display

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

var plainUTF8 = environment{"LANG": "C.UTF-8", "NO_COLOR": "1"}

// A scene plays events to a display, on a clock of its own.
type scene struct {
	*Display
	now     time.Time
	spans   progress.ID
	command *span
}

type span struct {
	scene *scene
	event progress.Event
}

func newScene(t testing.TB, mode Mode, out io.Writer, env environment) *scene {
	s := &scene{Display: newDisplay(mode, Streams{Stdout: out, Stderr: out, Getenv: env.get})}
	t.Cleanup(s.Close)
	s.now = s.began
	s.command = (&span{scene: s}).start(progress.Info{Kind: progress.Command, Name: "provision reinstall"})
	return s
}

func (s *scene) pass(seconds float64) {
	s.now = s.now.Add(time.Duration(seconds * float64(time.Second)))
	s.refresh(s.now)
}

func (s *scene) picture(columns, rows int) string {
	var out strings.Builder
	for _, l := range s.frame(s.now, columns, rows) {
		out.WriteString("\n" + strings.TrimRight(string(l.text), " "))
	}
	return out.String()
}

func (p *span) child(info progress.Info, state progress.State) *span {
	p.scene.spans++
	c := &span{p.scene, progress.Event{Span: p.scene.spans, Parent: p.event.Span, Info: info, State: state}}
	return c.emit(progress.Event{Type: progress.Started})
}

func (p *span) start(info progress.Info) *span { return p.child(info, progress.Running) }

func (p *span) step(name string, total, limit int) *span {
	return p.start(progress.Info{Kind: progress.Step, Name: name, Total: total, Limit: limit})
}

func (p *span) node(name string) *span {
	c := p.child(progress.Info{Kind: progress.Target, Name: name, Node: name}, progress.Queued)
	c.event.State = progress.Running
	return c.emit(progress.Event{Type: progress.Dequeued})
}

func (p *span) emit(e progress.Event) *span {
	e.Time = p.scene.now
	e.Span = p.event.Span
	e.Parent = p.event.Parent
	e.Info = p.event.Info
	e.State = p.event.State
	p.scene.Listen(e)
	return p
}

func (p *span) endAs(status progress.Status, err error) {
	p.event.State = progress.Finished
	p.emit(progress.Event{Type: progress.Ended, Status: status, Err: err})
}

func (p *span) end()             { p.endAs(progress.OK, nil) }
func (p *span) fail(text string) { p.endAs(progress.Failed, errors.New(text)) }

// midway plays a reinstall up to its second step, which it returns.
func (s *scene) midway() *span {
	check := s.command.step("check jobs", 0, 0)
	s.pass(0.4)
	check.end()
	step := s.command.step("power off", 480, 8)
	for first := 1; first <= 200; first += 8 {
		var wave []*span
		for i := range 8 {
			wave = append(wave, step.node(fmt.Sprintf("exe%04d", first+i)))
		}
		s.now = s.now.Add(2 * time.Second)
		for i, node := range wave {
			switch n := first + i; n {
			case 7, 8, 112:
				node.fail(fmt.Sprintf("dial tcp 10.0.0.%d:443: connection refused", n))
			case 40:
				node.fail("exe0040: 401 Unauthorized")
			case 150:
				node.start(progress.Info{
					Kind:   progress.Call,
					Name:   "redfish",
					Method: "POST",
					Path:   "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset",
				})
			default:
				node.end()
			}
		}
	}
	step.node("exe0201").emit(progress.Event{Type: progress.Printed, Line: "stopping\tslurmd"})
	step.node("exe0202")
	s.pass(1)
	return step
}
