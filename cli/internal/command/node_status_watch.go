package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// maxChanges is more changes than a terminal shows.
const maxChanges = 500

// watch shows round after round, until it is interrupted. The last round becomes @last.
func (c *nodeStatus) watch(ctx context.Context, s *session) (render.Result, error) {
	if !s.format.ForPeople() {
		return render.Result{}, usagef("--watch draws for people, so it does not go with -o %s", s.Output)
	}
	site, nodes, err := s.hostsForRounds(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	w := &watchScreen{session: s, pause: time.Duration(c.Watch), resultOf: c.resultOf(site)}
	show := w.printRound
	if w.screen().Rows > 0 {
		w.board = term.NewBoard(s.env.Stdout)
		show = w.drawRound
		stop := w.followTerminal()
		defer stop()
		s.note("reading %s", view.Count(nodes.Len(), "node"))
	}
	err = status.Watch(ctx, site, nodes, c.options(s), w.pause, show)
	if w.round.Results == nil {
		return render.Result{}, err
	}
	return render.Result{Outcomes: w.round.Results.Errors()}, err
}

// A watchScreen shows the rounds of node status --watch.
type watchScreen struct {
	session  *session
	pause    time.Duration
	resultOf func(statusResults) render.Result
	board    *term.Board // nil unless stdout is a terminal

	mu      sync.Mutex
	round   status.Round
	changes []string
}

func (w *watchScreen) screen() term.Screen {
	return term.ScreenOf(w.session.env.Stdout, w.session.getenv)
}

// printRound is for a file or a pipe. It prints the first round whole, and of the others the changes.
func (w *watchScreen) printRound(round status.Round) error {
	lines := view.ChangeLines(round)
	if w.round.Results == nil {
		lines = render.TextLines(w.result(round.Results), w.screen(), w.session.format.Wide())
	}
	w.round = round
	if len(lines) == 0 {
		return nil
	}
	if _, err := io.WriteString(w.session.stdout, strings.Join(lines, "\n")+"\n"); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}

func (w *watchScreen) drawRound(round status.Round) error {
	w.mu.Lock()
	w.round = round
	w.changes = append(w.changes, view.ChangeLines(round)...)
	w.changes = w.changes[max(0, len(w.changes)-maxChanges):]
	w.mu.Unlock()
	return w.draw()
}

// draw draws the last round, if there has been one.
func (w *watchScreen) draw() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.round.Results == nil {
		return nil
	}
	screen := w.screen()
	frame := view.WatchFrame(screen, w.round, w.pause, w.result(w.round.Results), w.session.format.Wide(), w.changes)
	return w.board.Draw(screen, frame)
}

// followTerminal draws anew when the terminal changes its size, and after Ctrl-Z and fg, until stop is called.
func (w *watchScreen) followTerminal() (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGCONT)
	var following sync.WaitGroup
	following.Go(func() {
		for range signals {
			_ = w.draw() // the next round reports a terminal that cannot be written
		}
	})
	return func() {
		signal.Stop(signals)
		close(signals)
		following.Wait()
	}
}

// result returns what a round shows.
func (w *watchScreen) result(results statusResults) render.Result {
	result := w.resultOf(results)
	result.Fold = w.session.Dedup
	return result
}
