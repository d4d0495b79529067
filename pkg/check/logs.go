package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	// maxLogEntries is the most entries that are read of one node.
	maxLogEntries = 50_000
	// maxLogEntriesInAll is the most entries that a query may ask of all nodes together.
	maxLogEntriesInAll = 2_000_000
)

// ErrLogDenied marks the error of a node whose log the account may not read.
var ErrLogDenied = errors.New("the log may not be read")

// A LogQuery chooses entries. The zero value is the end of the whole log of the present boot.
type LogQuery struct {
	// Kernel and Units limit the log to the entries of any of these. A unit may be a glob.
	Kernel bool
	Units  []string
	// Since leaves out older entries. Unless PreviousBoot is set, it reaches into earlier boots.
	Since time.Time
	// PreviousBoot reads the boot before the present one.
	PreviousBoot bool
	// Pattern is a regular expression that the message must match. As in journalctl, case is
	// ignored unless the pattern has a capital.
	Pattern string
	// Limit is how many of the newest matching entries each node gives. Zero is 1,000, and
	// for more than 200 nodes their share of 200,000, but at least 100. The most is 50,000,
	// and for more than 40 nodes their share of 2,000,000.
	Limit int
	// Timeout is how long each node may take. Zero is a minute.
	Timeout time.Duration
}

// A LogEntry is one message.
type LogEntry struct {
	Node string
	// Time is by the node's clock.
	Time time.Time
	// Program is the name under which the message was logged, such as "kernel" or "slurmd".
	Program string
	// PID is zero if the log does not tell it.
	PID int
	// Message is the node's own text, cut after 4 KiB. Escape it before showing it.
	Message string
}

// A Log is what one node has logged.
type Log struct {
	// Entries come oldest first.
	Entries []LogEntry
	// Fallbacks name what was read in place of the journal: dmesg, or a file of syslog.
	Fallbacks []string
	// Cut says that older entries were left out or were not searched.
	Cut bool
	// Unreadable counts the lines that were not understood.
	Unreadable int
	// SilentUnits are the units of the query of which the log has nothing at all, as of a misspelt unit.
	SilentUnits []string
}

// Logs returns the log of each node, with one command on each, or an error alone if the query is refused.
//
// It reads the journal, and on a node that has none dmesg and the file of syslog. A node whose log
// cannot be read has an error, so that an empty log means that nothing was logged.
func (c *Client) Logs(ctx context.Context, nodes nodeset.Set, query LogQuery) (fanout.Results[Log], error) {
	search, err := newLogSearch(query, nodes.Len())
	if err != nil {
		return nil, err
	}
	search.hideCredentials = c.options.HideCredentials
	options := c.fanout("read logs")
	options.Timeout = cmp.Or(max(query.Timeout, 0), time.Minute)
	results := make(fanout.Results[Log], 0, nodes.Len())
	fanout.Exec(ctx, c.options.Runner, nodes, fanout.Job{
		Options: options,
		Argv:    search.command().Argv,
		Target:  c.target,
		OnResult: func(executed fanout.Result[fanout.Execution]) {
			log, err := search.logOf(executed)
			results = append(results, fanout.Result[Log]{Node: executed.Node, Value: log, Err: err, Took: executed.Took})
		},
	})
	return results, results.Err()
}

// A logSearch is a query that has been checked, and has its limit.
type logSearch struct {
	LogQuery
	pattern *regexp.Regexp // nil for none
	// hideCredentials also keeps the pattern from the node. Whether it matches there would tell what is hidden.
	hideCredentials bool
	// window is how many of its newest entries a node then sends to be searched.
	window int
}

func newLogSearch(query LogQuery, nodes int) (logSearch, error) {
	share := 200_000 / max(nodes, 1)
	search := logSearch{LogQuery: query}
	search.Limit = cmp.Or(query.Limit, min(1000, max(100, share)))
	search.window = max(search.Limit, min(20_000, 5*share))

	most := max(100, min(maxLogEntries, maxLogEntriesInAll/max(nodes, 1)))
	if search.Limit < 0 || search.Limit > most {
		return search, fault.Errorf(fault.Usage, "1 to %d entries can be read of each of these nodes, not %d", most, search.Limit)
	}
	for _, unit := range query.Units {
		if strings.TrimSpace(unit) == "" || strings.ContainsAny(unit, "\n\x00") {
			return search, fault.Errorf(fault.Usage, "%q is not the name of a unit", unit)
		}
	}
	if query.Pattern != "" {
		pattern, err := regexp.Compile(query.Pattern)
		hasCapital := strings.ContainsAny(query.Pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
		if err == nil && !hasCapital {
			pattern, err = regexp.Compile("(?i)" + query.Pattern)
		}
		if err != nil {
			return search, fault.Errorf(fault.Usage, "the pattern is not a regular expression: %w", err)
		}
		search.pattern = pattern
	}
	return search, search.command().Check()
}

// logOf reads what logScript has left on one node.
func (s logSearch) logOf(r fanout.Result[fanout.Execution]) (Log, error) {
	said := fault.Excerpt(r.Value.Stderr.LastLine(), 200)
	_, exited := errors.AsType[fanout.ExitError](r.Err)
	switch {
	case errors.Is(r.Err, fanout.ErrOutputTooLong):
		return Log{}, fault.Errorf(fault.Failed, "its entries take more than %d MiB; ask for fewer", fanout.MaxOutput>>20)
	case exited && said != "":
		return Log{}, fmt.Errorf("%w: %s", r.Err, said)
	case r.Err != nil:
		return Log{}, r.Err
	}
	return s.parse(r.Node, r.Value.Stdout.Reader(), said)
}

// MergeLogs returns the entries of all nodes by time, the oldest first.
func MergeLogs(results fanout.Results[Log]) []LogEntry {
	var entries []LogEntry
	for _, r := range results {
		entries = append(entries, r.Value.Entries...)
	}
	sortLogEntries(entries)
	return entries
}

// sortLogEntries sorts by time. Entries of one moment keep their order.
func sortLogEntries(entries []LogEntry) {
	slices.SortStableFunc(entries, func(a, b LogEntry) int { return a.Time.Compare(b.Time) })
}
