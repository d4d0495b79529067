package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// Unlimited is the duration that Slurm calls UNLIMITED or infinite.
const Unlimited time.Duration = math.MaxInt64

// A Row hands out its fields from left to right. It remembers the first field that could not be
// read, so that a reader needs no check after each field.
type Row struct {
	fields []string
	// next is the index of the field to hand out next.
	next int
	err  error
	// singleNodes keeps the sets of one node, because many jobs share those.
	singleNodes map[string]nodeset.Set
}

// Fail reports a field that is not what it should be.
func (r *Row) Fail(field, want string) {
	if r.err == nil {
		r.err = fmt.Errorf("%q is not %s", firstLine(field), want)
	}
}

// Text returns the next field as it is.
func (r *Row) Text() string {
	r.next++
	return r.fields[r.next-1]
}

// SkipEmpty passes over the next field if it is empty, and reports whether it was.
func (r *Row) SkipEmpty() bool {
	if r.fields[r.next] != "" {
		return false
	}
	r.next++
	return true
}

// Optional returns the next field, or nothing for Slurm's (null).
func (r *Row) Optional() string {
	if field := r.Text(); field != "(null)" {
		return field
	}
	return ""
}

// List returns the next field's comma-separated items.
func (r *Row) List() []string {
	if field := r.Optional(); field != "" {
		return strings.Split(field, ",")
	}
	return nil
}

// Int returns the next field as a count.
func (r *Row) Int() int { return r.Count(r.Text()) }

// Count reads part of a field as a count.
func (r *Row) Count(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		r.Fail(text, "a number")
	}
	return n
}

// Float returns the next field as a number, which is zero if it is empty.
func (r *Row) Float() float64 {
	field := r.Text()
	if field == "" {
		return 0
	}
	f, err := strconv.ParseFloat(field, 64)
	if err != nil {
		r.Fail(field, "a number")
	}
	if math.IsNaN(f) || math.IsInf(f, 0) { // what sshare makes of zero shares
		return 0
	}
	return f
}

// Usage returns the next field, which is allocated/idle/other/total.
func (r *Row) Usage() (allocated, idle, other, total int) {
	field := r.Text()
	parts := strings.Split(field, "/")
	if len(parts) != 4 {
		r.Fail(field, "four counts")
		return 0, 0, 0, 0
	}
	return r.Count(parts[0]), r.Count(parts[1]), r.Count(parts[2]), r.Count(parts[3])
}

// Time returns the next field, in seconds since 1970, or zero where Slurm has none.
func (r *Row) Time() time.Time {
	switch field := r.Text(); field {
	case "Unknown", "N/A", "None", "NONE", "":
		return time.Time{}
	default:
		seconds, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			r.Fail(field, "a time")
		}
		return time.Unix(seconds, 0).UTC()
	}
}

// Duration returns the next field, which is [[days-]hours:]minutes:seconds, or
// zero where Slurm has none.
func (r *Row) Duration() time.Duration {
	field := r.Text()
	switch field {
	case "UNLIMITED", "infinite":
		return Unlimited
	case "", "n/a", "NONE", "NOT_SET", "INVALID", "Partition_Limit":
		return 0
	}
	seconds, ok := parseSeconds(field)
	if !ok {
		r.Fail(field, "a duration")
	}
	if seconds > uint64(Unlimited/time.Second) {
		return Unlimited
	}
	return time.Duration(seconds) * time.Second
}

// parseSeconds reads [[days-]hours:]minutes:seconds.
func parseSeconds(text string) (seconds uint64, ok bool) {
	daysText, clock, hasDays := strings.Cut(text, "-")
	if !hasDays {
		daysText = "0"
		clock = text
	}
	days, err := strconv.ParseUint(daysText, 10, 32)
	if err != nil {
		return 0, false
	}
	parts := 0
	for part := range strings.SplitSeq(clock, ":") {
		n, err := strconv.ParseUint(part, 10, 32)
		if err != nil {
			return 0, false
		}
		seconds = seconds*60 + n
		parts++
	}
	isComplete := parts == 3 || parts == 2 && !hasDays
	return days*24*3600 + seconds, isComplete
}

// Nodes returns the next field as a set.
func (r *Row) Nodes() nodeset.Set {
	field := r.Optional()
	if field == "" || field == "None assigned" {
		return nodeset.Set{}
	}
	if strings.ContainsAny(field, "[,") {
		return r.parseNodes(field)
	}
	node, seen := r.singleNodes[field]
	if !seen {
		node = r.parseNodes(field)
		if r.singleNodes == nil {
			r.singleNodes = map[string]nodeset.Set{}
		}
		r.singleNodes[field] = node
	}
	return node
}

func (r *Row) parseNodes(field string) nodeset.Set {
	nodes, err := nodeset.Parse(field)
	if err != nil {
		r.Fail(field, "a list of nodes")
	}
	return nodes
}
