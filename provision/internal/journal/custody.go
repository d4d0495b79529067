package journal

import (
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Custody says where a journal is, and whose the run is.
type Custody struct {
	// Owner has started the run, or was the last to take it over. Machine is where.
	Owner   string
	Machine string
	// Began is when the run was started. In the team's directory it is by the file server's clock,
	// so that runs from several machines can be put in order.
	Began time.Time

	// Shared says that the journal is in the team's directory.
	Shared bool
	// Foreign says that the owner is a colleague, so nothing in the journal has been agreed to.
	Foreign bool
	// PrivateMark is the file which says that the owner has gone on with a private copy, or is empty.
	PrivateMark string
	// ByHeartbeat says that only a recent write shows the run to be alive, and no lock.
	ByHeartbeat bool
	// Spare says that the shared journal is out of reach, and that the operator's spare copy was read.
	Spare bool

	// starter is the author of the first segment.
	starter string
	// pid is the process that holds the journal, and silence the time since its last write.
	pid     int
	silence time.Duration
	// segments and digest tell whether a shared journal has changed since it was read.
	segments int
	digest   string
}

// RunningError refuses to take over a run that is alive.
func (c Custody) RunningError(id string) error {
	if !c.Shared {
		return runningError(id)
	}
	advice := "interrupt that first"
	switch {
	case c.ByHeartbeat:
		advice += ", or if it has just died, wait " + SilenceLimit.String()
	case c.silence >= SilenceLimit && c.pid > 1:
		advice = fmt.Sprintf("it has been silent for %v, and may be stopped, as by Ctrl-Z; "+
			"have its owner or root continue it, or run there: kill -KILL %d", c.silence.Round(time.Second), c.pid)
	}
	return fault.Errorf(fault.Usage,
		"refused: run %s is running in another process, of %s on %s; %s", id, c.Owner, c.Machine, advice)
}

// contents are the lines of a journal, wherever they were found.
type contents struct {
	// lines is empty if there is no such journal.
	lines [][]byte
	// path is for messages.
	path string
	live bool
	// custody is the zero value for a private journal, whose header has all there is to say.
	custody Custody
	// counts has the number of lines that come from each segment of a shared journal.
	counts []int
}

// custodyAndStarter returns whose the run is, and who has started it. For a private journal the
// header says both. For a shared journal its files do.
func (c contents) custodyAndStarter(ofHeader Custody) (Custody, string) {
	if c.custody.Shared {
		return c.custody, c.custody.starter
	}
	ofHeader.Spare = c.custody.Spare
	return ofHeader, ofHeader.Owner
}
