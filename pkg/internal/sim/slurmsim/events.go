package slurmsim

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An event is a time for which the database has a node out of service.
type event struct {
	node       *node
	start, end time.Time
	state      string
	user       string
	reason     string
}

// recordEvent ends the node's open event, and starts another if the node is drained or down.
func (c *Cluster) recordEvent(n *node) {
	for _, e := range c.events {
		if e.node == n && e.end.IsZero() {
			e.end = c.now
		}
	}
	state := "DRAIN"
	switch {
	case !n.drain && !n.down:
		return
	case !n.drain:
		state = "DOWN"
	}
	c.events = append(c.events, &event{node: n, start: n.reasonTime, state: state, user: n.reasonUser, reason: n.reason})
}

// addDemoEvents gives node 60 a past of failures, and node 42 one outage.
func (c *Cluster) addDemoEvents() {
	add := func(number int, ago, lasted time.Duration, state, reason string) {
		start := c.now.Add(-ago)
		e := &event{node: c.nodes[number-1], start: start, end: start.Add(lasted), state: state, user: "root", reason: reason}
		c.events = append(c.events, e)
	}
	add(60, 19*day, 5*time.Hour, "DRAIN", "DIMM B2 has ECC errors")
	add(60, 9*day, 40*time.Minute, "DOWN", "Node unexpectedly rebooted")
	add(42, 6*day, 2*time.Hour, "DRAIN", "cable replaced")
}

// showEvents answers "sacctmgr show event".
func (c *Cluster) showEvents(r *request, words []string) error {
	values, err := parseSettings(words, "event,start,nodes,format")
	if err != nil {
		return err
	}
	seconds, err := strconv.ParseUint(strings.TrimPrefix(values["start"], "now-"), 10, 32)
	if err != nil || !r.Has("P") {
		return errors.Join(err, notSimulated("showing events without --parsable2 and Start=now-SECONDS"))
	}
	columns, err := parseDelimited([]field[*event]{
		{"nodename", func(e *event) string { return e.node.Name }},
		{"timestart", func(e *event) string { return r.time(e.start, "Unknown") }},
		{"timeend", func(e *event) string { return r.time(e.end, "Unknown") }},
		{"state", func(e *event) string { return e.state }},
		{"user", func(e *event) string { return e.user }},
		{"reason", func(e *event) string { return e.reason }},
	}, values["format"], "|")
	if err != nil {
		return err
	}
	since := c.now.Add(-time.Duration(seconds) * time.Second)
	chosen, _ := c.findNodes(values["nodes"])
	var rows []*event
	for _, e := range c.events {
		inPeriod := e.end.IsZero() || !e.end.Before(since)
		if inPeriod && (values["nodes"] == "" || slices.Contains(chosen, e.node)) {
			rows = append(rows, e)
		}
	}
	printRows(r, columns, rows, "n")
	return nil
}
