package interrupt

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// writeLimit is how long a terminal that takes no output may delay the kill.
const writeLimit = time.Second

// kill ends the process by the signal. It first waits for held work, for as long
// as grace lasts, and prints the last words.
func (w *watcher) kill(grace context.Context, received syscall.Signal) {
	held, limit := w.registry.Held()
	if len(held) > 0 {
		work := strings.Join(held, " and ")
		notice := fmt.Sprintf("still %s, for at most %v; another Ctrl-C cuts that short", work, limit)
		w.say(func() []string { return []string{notice} })
		w.registry.Wait(grace)
	}
	w.say(w.registry.Words)

	signal.Reset(received)
	_ = syscall.Kill(os.Getpid(), received)
	// The signal has no effect on a process that was started with it ignored.
	time.Sleep(100 * time.Millisecond)
	os.Exit(128 + int(received))
}

// say prints the messages, but gives up after writeLimit. The limit also covers
// the making of the messages, which runs code of other packages.
func (w *watcher) say(messages func() []string) {
	written := make(chan struct{})
	go func() {
		defer close(written)
		for _, message := range messages() {
			fmt.Fprintf(w.stderr, "\nclusterctl: %s\n", term.EscapeBut(message, "\n"))
		}
	}()
	select {
	case <-written:
	case <-time.After(writeLimit):
	}
}
