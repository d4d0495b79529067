package slurmsim

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// script matches the jobs that can be simulated.
var script = regexp.MustCompile(`^(?:(?:exec )?sleep (\d{1,7})|exit (\d{1,2})|true)$`)

func (c *Cluster) sbatch(r *request) error {
	match := script.FindStringSubmatch(r.Value("wrap", ""))
	if match == nil || len(r.Operands) > 0 || r.Has("a") && !r.Has("H") || len(c.jobs) == maxJobs {
		return notSimulated(`a job other than --wrap with "sleep N", "exit N" or "true", an array without --hold, or job 10,001,`)
	}
	j := job{
		name:      r.Value("J", "wrap"),
		user:      r.user,
		partition: r.Value("p", "main"),
		tasks:     r.Value("a", ""),
		held:      r.Has("H"),
		submit:    c.now,
	}
	if u := c.user(r.user); u != nil {
		j.account = u.defaultAccount
	}
	i := slices.IndexFunc(c.partitions, func(p partition) bool { return p.name == j.partition })
	if i < 0 {
		return errors.New("error: Batch job submission failed: Invalid partition name specified")
	}
	j.wanted = c.partitions[i].nodes
	j.timeLimit = c.partitions[i].maxTime
	j.nodeCount = 1
	if r.Has("w") {
		var known bool
		j.wanted, known = c.findNodes(r.Value("w", ""))
		if !known {
			return errors.New("error: Batch job submission failed: Invalid node name specified")
		}
		j.nodeCount = len(j.wanted)
	}
	var failures []error
	number := func(text string, absent int) int {
		n, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(absent)))
		failures = append(failures, err)
		return n
	}
	j.runTime = time.Duration(number(match[1], 0)) * time.Second
	j.exit = number(match[2], 0)
	j.nodeCount = max(number(r.Value("N", ""), 1), j.nodeCount)
	j.cpusEach = max((number(r.Value("n", ""), 1)+j.nodeCount-1)/j.nodeCount, 1)
	if r.Has("t") {
		var err error
		j.timeLimit, err = parseLimit(r.Value("t", ""))
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	id := c.enqueue(j).id
	c.advance()
	c.record("submit job %d", id)
	r.printf("%s%d\n", when(!r.Has("parsable"), "Submitted batch job "), id)
	return nil
}

func (c *Cluster) scancel(r *request) error {
	if !r.Has("u") && len(r.Operands) == 0 {
		return errors.New("error: No job identification provided")
	}
	for _, j := range c.jobs {
		if j.queued() && r.passes("u", j.user) && (len(r.Operands) == 0 || slices.Contains(r.Operands, strconv.Itoa(j.id))) {
			j.moveTo("CANCELLED", c.now)
			c.record("cancel job %d", j.id)
		}
	}
	return nil
}

func (c *Cluster) squeue(r *request) error {
	columns, err := layout(r, append([]field[*job]{
		{"state,T", func(j *job) string { return j.state }},
		{"nodelist,N", func(j *job) string { return hostlist(j.nodes) }},
		{"submittime,V", func(j *job) string { return r.time(j.submit, "N/A") }},
		{"starttime,S", func(j *job) string { return r.time(j.start, "N/A") }},
		{"endtime,e", func(j *job) string {
			if j.queued() && !j.start.IsZero() {
				return cmp.Or(when(j.timeLimit == 0, "NONE"), r.time(j.start.Add(j.timeLimit), ""))
			}
			return r.time(j.end, "N/A")
		}},
		{"time,timeused,M", func(j *job) string { return shortClock(j.elapsed(c.now)) }},
		{"timelimit,l", func(j *job) string { return limit(j.timeLimit, shortClock, "UNLIMITED") }},
		{"reason,r", func(j *job) string {
			return cmp.Or(when(j.held, "JobHeldUser"), when(j.state == pending, "Resources"), "None")
		}},
	}, jobFields...), "%.18i %.9P %.12j %.8u %.9T %.10M %.6D %N")
	if err != nil {
		return err
	}
	chosen, known := c.findNodes(r.Value("w", "ALL"))
	if !known {
		return fmt.Errorf("error: Invalid node name %s", r.Value("w", ""))
	}
	const minJobAge = 5 * time.Minute
	states := strings.ToUpper(r.Value("t", "PENDING,RUNNING,SUSPENDED"))
	printRows(r, columns, !r.Has("h"), slices.DeleteFunc(slices.Clone(c.jobs), func(j *job) bool {
		return !inList(states, j.state) || !j.queued() && c.now.Sub(j.end) > minJobAge ||
			!r.passes("u", j.user) || !r.passes("j", strconv.Itoa(j.id)) ||
			r.Has("w") && !slices.ContainsFunc(j.nodes, func(n *node) bool { return slices.Contains(chosen, n) })
	}))
	return nil
}

func (c *Cluster) sacct(r *request) error {
	seconds, err := strconv.ParseUint(strings.TrimPrefix(r.Value("S", "now-2000000000"), "now-"), 10, 32)
	if err != nil || r.Value("E", "now") != "now" || !r.Has("p") || !r.Has("X") {
		return notSimulated("anything but --parsable --allocations, from now-SECONDS to now,")
	}
	columns, err := delimited(append([]field[*job]{
		{"state", func(j *job) string { return j.state + when(j.state == "CANCELLED", " by 0") }},
		{"nodelist", func(j *job) string { return cmp.Or(hostlist(j.nodes), "None assigned") }},
		{"submit", func(j *job) string { return r.time(j.submit, "Unknown") }},
		{"start", func(j *job) string { return r.time(j.start, "Unknown") }},
		{"end", func(j *job) string { return r.time(j.end, "Unknown") }},
		{"elapsed", func(j *job) string { return clock(j.elapsed(c.now)) }},
		{"timelimit", func(j *job) string { return limit(j.timeLimit, clock, "UNLIMITED") }},
		{"exitcode", func(j *job) string {
			return cmp.Or(when(j.state == "FAILED", strconv.Itoa(j.exit)), "0") + ":0"
		}},
	}, jobFields...), r.Value("o", "JobID,JobName,Partition,Account,State,ExitCode"), r.Value("delimiter", "|"), true)
	if err != nil {
		return err
	}
	since := c.now.Add(-time.Duration(seconds) * time.Second)
	chosen, _ := c.findNodes(r.Value("N", ""))
	printRows(r, columns, !r.Has("n"), slices.DeleteFunc(slices.Clone(c.jobs), func(j *job) bool {
		wasInState := r.passes("s", j.state) || !j.start.IsZero() && r.passes("s", running)
		elsewhere := r.Has("N") && !slices.ContainsFunc(j.nodes, func(n *node) bool {
			return slices.Contains(chosen, n)
		})
		return !j.queued() && j.end.Before(since) || j.held && !r.Has("j") || !wasInState || elsewhere ||
			!r.passes("j", strconv.Itoa(j.id)) || !r.Has("a") && !inList(r.Value("u", r.user), j.user)
	}))
	return nil
}
