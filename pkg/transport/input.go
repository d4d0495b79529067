package transport

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// When a connection closes, the host's stdin ends as if all of it had been sent. These
// scripts therefore read it before the command starts. Each gives up with an exit
// mark that holds a word in place of a status.
const (
	// awaitScript waits for the empty line that [Command.BeforeStart] releases.
	awaitScript = `read -r _go || { _m "exit ` + inputCut + `"; exit 0; }; `

	// storeScript stores all of stdin in a file, and makes that file the new stdin.
	// Its arguments are the directories to try, the size, and skipSmallScript or nothing.
	storeScript = `for _d in %[1]s ""; do ` +
		`[ -n "$_d" ] || { _m "exit ` + inputNoRoom + `"; exit 0; }; %[3]s` +
		// A directory has room if as many zeros can be written there.
		`_f=$(mktemp "$_d/clusterctl-stdin.XXXXXX") || continue; ` +
		`head -c %[2]d /dev/zero >"$_f" && break; rm -f "$_f"; done; ` +
		// The file loses its name before the input goes in, so that no input is left behind.
		`exec 5>"$_f" 6<"$_f" 7<"$_f"; rm -f "$_f"; cat >&5; ` +
		`[ $(wc -c <&6) = %[2]d ] || { _m "exit ` + inputCut + `"; exit 0; }; ` +
		`exec <&7 5>&- 6<&- 7<&-; `

	// skipSmallScript passes over a directory that is plainly too small. The zeros would
	// fill that directory for a moment, and a job's writes there would fail.
	skipSmallScript = `[ "$(df -Pk "$_d" | awk 'NR == 2 { print $4 }')" -lt %d ] && continue; `

	// inputCut and inputNoRoom are the words with which the scripts give up.
	inputCut    = "cut"
	inputNoRoom = "full"

	// maxInMemory is the largest input for which the host's memory is preferred. That
	// keeps secrets off its disks, and leaves its jobs their room.
	maxInMemory = 16 << 20
)

// inputScript returns what the host does with stdin before it starts the command.
func (c Command) inputScript() string {
	script := ""
	if c.BeforeStart != nil {
		script = awaitScript
	}
	if c.StdinSize <= 0 {
		return script
	}
	directories := `/dev/shm "${TMPDIR:-/tmp}" /var/tmp`
	skipSmall := ""
	if c.StdinSize > maxInMemory {
		skipSmall = fmt.Sprintf(skipSmallScript, c.StdinSize>>10)
		directories = `"${TMPDIR:-/tmp}" /var/tmp /dev/shm`
	}
	return script + fmt.Sprintf(storeScript, directories, c.StdinSize, skipSmall)
}

// inputError explains the word of an exit mark. It returns nil for a status.
func inputError(word string) error {
	switch word {
	case inputCut:
		return fault.Errorf(fault.Failed, "the command was not started, since its input did not arrive whole")
	case inputNoRoom:
		return fault.Errorf(fault.Failed,
			"the command was not started, since /dev/shm, /tmp and /var/tmp have no room for its input")
	}
	return nil
}

// heldStdin returns the stdin of a command that has a BeforeStart. It yields nothing
// until the host is ready and BeforeStart has agreed.
func (r *run) heldStdin(c Command) io.Reader {
	release := &goAhead{run: r, ask: c.BeforeStart}
	if c.Stdin == nil {
		return release
	}
	return io.MultiReader(release, c.Stdin)
}

// A goAhead is a reader of the line that awaitScript waits for. Its first Read waits for
// the start mark, and then asks.
type goAhead struct {
	run  *run
	ask  func(context.Context) error
	line io.Reader // set once ask has agreed
}

func (g *goAhead) Read(p []byte) (int, error) {
	if g.line != nil {
		return g.line.Read(p)
	}
	select {
	case <-g.run.started:
	case <-g.run.ctx.Done():
		return 0, context.Cause(g.run.ctx)
	}
	if err := g.ask(g.run.ctx); err != nil {
		g.run.stop(fault.Mark(err, fault.ErrNotSent))
		return 0, err
	}
	g.line = strings.NewReader("\n")
	return g.line.Read(p)
}
