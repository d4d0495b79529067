package journal

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// In the team's directory no file has two writers. A journal there is a chain of segments, one for
// each process that has worked on the run: ID.1.jsonl, ID.2.jsonl and so on. A segment has, in order:
//
//   - a [claim], with which the file appears. Only one process can create a name, so a take-over has
//     one winner.
//   - an [adoption], which says how much of the earlier segments counts.
//   - lines of the journal, just as a private one has them, and an empty line for each heartbeat.
//   - [releaseLine], if the process has ended in order.
//
// A writer appends, then looks for the next segment, and sends only if there is none. Whoever takes
// over creates the next segment, and then reads. So either the writer sees that it has lost the run,
// or its successor sees what it has announced. Neither needs a lock or a clock for that.
//
// A segment of no bytes says that its owner goes on with a private copy, since the directory is full.

// segmentVersion is the version of the claim, the adoption and the release.
const segmentVersion = 1

const (
	// heartbeatGap is how often a writer shows that it lives.
	heartbeatGap = 5 * time.Second
	// SilenceLimit is how long a writer on another machine counts as alive after its last write.
	SilenceLimit = 30 * time.Second
	// maxSegments bounds what a reader follows.
	maxSegments = 10_000
)

// A claim is the first line of a segment.
type claim struct {
	Version int `json:"v"`
	// ID and Segment keep a file that is renamed from passing for another.
	ID      string `json:"id"`
	Segment int    `json:"segment"`
	// Time is by the clock of the file server.
	Time     time.Time `json:"time"`
	Operator string    `json:"operator"`
	PID      int       `json:"pid,omitempty"`
	machine
}

// An adoption is the second line of a segment. What earlier writers add after it is void.
type adoption struct {
	// Keeps has the number of journal lines that count, for each earlier segment.
	Keeps []int `json:"keeps"`
	// Digest covers those lines, so that nobody can change a command after a colleague has agreed to it.
	Digest string `json:"sha256"`
}

// releaseLine spares the next process the wait for [SilenceLimit].
const releaseLine = `{"released":true}`

// A machine is where a process runs.
type machine struct {
	Name string `json:"machine"`
	// Boot tells machines of one name apart. It is empty on a system that has no boot id.
	Boot string `json:"boot,omitempty"`
}

var thisMachine = sync.OnceValue(func() machine {
	name, _ := os.Hostname() // a run needs no name for its machine
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return machine{Name: name, Boot: strings.TrimSpace(string(boot))}
})

// MachineName returns the name of this machine, for a header.
func MachineName() string {
	return thisMachine().Name
}

// sharesLocks reports whether this process is sure to see the locks of a process on that machine.
func (m machine) sharesLocks() bool {
	return m.Boot != "" && m == thisMachine()
}

func segmentName(id string, segment int, suffix string) string {
	return fmt.Sprintf("%s.%d%s", id, segment, suffix)
}

func digestOf(lines [][]byte) string {
	hash := sha256.New()
	for _, line := range lines {
		hash.Write(line)
		hash.Write([]byte{'\n'})
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
