package bmc

import (
	"context"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A LogEntry is an event in the BMC's hardware log.
type LogEntry struct {
	ID       string
	Time     time.Time // zero if the BMC's clock was not set
	Severity Severity
	Message  string
	// Log names the log that holds the entry, such as Systems/1/SEL. It is empty over IPMI,
	// which has only one.
	Log string
}

// A LogFilter picks entries. The zero value picks all.
type LogFilter struct {
	// Since drops older entries. An entry whose time is not known passes, as it may be
	// the newest.
	Since time.Time
	// Severity drops entries that are less severe. An unrated entry counts as OK.
	Severity Severity
}

// Log reads the hardware logs of each node, merged, the oldest entry first. A result with
// [ErrIncomplete] has the entries that could be read.
func (c *Client) Log(ctx context.Context, nodes nodeset.Set, f LogFilter) fanout.Results[[]LogEntry] {
	return readAll(ctx, c.locateAll(nodes), "event log", f.read)
}

// Log is [Client.Log] for this node.
func (b *BMC) Log(ctx context.Context, f LogFilter) ([]LogEntry, error) {
	return runOne(ctx, b, f.read)
}

func (f LogFilter) read(ctx context.Context, c *call) ([]LogEntry, error) {
	readLog := overAnyProtocol(driver.log)
	entries, err := readLog(ctx, c)
	return slices.DeleteFunc(entries, f.drops), err
}

func (f LogFilter) drops(e LogEntry) bool {
	tooMild := max(e.Severity, OK) < f.Severity
	tooOld := !e.Time.IsZero() && e.Time.Before(f.Since)
	return tooMild || tooOld
}
