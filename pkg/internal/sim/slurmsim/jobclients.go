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
	unheldArray := r.Has("a") && !r.Has("H")
	if match == nil || len(r.Operands) > 0 || unheldArray || len(c.jobs) == maxJobs {
		return notSimulated(`a job other than --wrap with "sleep N", "exit N" or "true", ` +
			`an array without --hold, or job 10,001,`)
	}
	// The pattern allows only digits here, and a missing number is 0.
	seconds, _ := strconv.Atoi(match[1])
	exit, _ := strconv.Atoi(match[2])
	j := job{
		name:      r.Value("J", "wrap"),
		user:      r.user,
		partition: r.Value("p", "main"),
		tasks:     r.Value("a", ""),
		held:      r.Has("H"),
		runTime:   time.Duration(seconds) * time.Second,
		exit:      exit,
		submit:    c.now,
	}
	if u := c.user(r.user); u != nil {
		j.account = u.defaultAccount
	}
	if err := c.setResources(&j, r); err != nil {
		return err
	}
	id := c.enqueue(j).id
	c.advance()
	c.record("submit job %d", id)
	r.printf("%s%d\n", textIf(!r.Has("parsable"), "Submitted batch job "), id)
	return nil
}

// setResources gives a new job the nodes, CPUs and time limit that sbatch's options ask for.
func (c *Cluster) setResources(j *job, r *request) error {
	i := slices.IndexFunc(c.partitions, func(p partition) bool { return p.name == j.partition })
	if i < 0 {
		return errors.New("error: Batch job submission failed: Invalid partition name specified")
	}
	j.wanted = c.partitions[i].nodes
	j.timeLimit = c.partitions[i].maxTime
	j.nodeCount = 1
	if r.Has("w") {
		nodes, known := c.findNodes(r.Value("w", ""))
		if !known {
			return errors.New("error: Batch job submission failed: Invalid node name specified")
		}
		j.wanted = nodes
		j.nodeCount = len(nodes)
	}
	nodeCount, err := strconv.Atoi(cmp.Or(r.Value("N", ""), "1"))
	if err != nil {
		return err
	}
	tasks, err := strconv.Atoi(cmp.Or(r.Value("n", ""), "1"))
	if err != nil {
		return err
	}
	j.nodeCount = max(nodeCount, j.nodeCount)
	j.cpusEach = max((tasks+j.nodeCount-1)/j.nodeCount, 1)
	if r.Has("t") {
		j.timeLimit, err = parseLimit(r.Value("t", ""))
	}
	return err
}

func (c *Cluster) scancel(r *request) error {
	if !r.Has("u") && len(r.Operands) == 0 {
		return errors.New("error: No job identification provided")
	}
	for _, j := range c.jobs {
		named := len(r.Operands) == 0 || slices.Contains(r.Operands, strconv.Itoa(j.id))
		if j.queued() && r.allows("u", j.user) && named {
			j.setState(cancelled, c.now)
			c.record("cancel job %d", j.id)
		}
	}
	return nil
}

// required returns the job's nodes if it has no choice among them.
func (j *job) required() []*node {
	if len(j.wanted) > j.nodeCount {
		return nil
	}
	return j.wanted
}

func (j *job) exitCode() string {
	if j.state == failed {
		return strconv.Itoa(j.exit) + ":0"
	}
	return "0:0"
}

// requestFields are what squeue and sacct print alike of a job's request.
var requestFields = []field[*job]{
	{"tres-alloc,alloctres,reqtres", func(j *job) string { return fmt.Sprintf("cpu=%d,node=%d", j.nodeCount*j.cpusEach, j.nodeCount) }},
	{"qos", constant[*job]("normal")},
	{"workdir", func(j *job) string { return "/home/" + j.user }},
}

// squeueFields returns the fields that squeue can print.
func (c *Cluster) squeueFields(r *request) []field[*job] {
	endTime := func(j *job) string {
		switch {
		case !j.queued() || j.start.IsZero():
			return r.time(j.end, "N/A")
		case j.timeLimit == 0:
			return "NONE"
		}
		return r.time(j.start.Add(j.timeLimit), "")
	}
	reason := func(j *job) string {
		unusable := slices.DeleteFunc(slices.Clone(j.required()), (*node).usable)
		switch {
		case j.held:
			return "JobHeldUser"
		case j.state == pending && len(unusable) > 0:
			return "ReqNodeNotAvail, UnavailableNodes:" + hostlist(unusable)
		case j.state == pending:
			return "Resources"
		}
		return "None"
	}
	fields := []field[*job]{
		{"state,T", func(j *job) string { return string(j.state) }},
		{"nodelist,N", func(j *job) string { return hostlist(j.nodes) }},
		{"submittime,V", func(j *job) string { return r.time(j.submit, "N/A") }},
		{"starttime,S", func(j *job) string { return r.time(j.start, "N/A") }},
		{"endtime,e", endTime},
		{"time,timeused,M", func(j *job) string { return formatShortDuration(j.elapsed(c.now)) }},
		{"timelimit,l", func(j *job) string { return formatLimit(j.timeLimit, formatShortDuration, "UNLIMITED") }},
		{"reason,r", reason},
		{"reqnodes", func(j *job) string { return hostlist(j.required()) }},
		{"numtasks", func(j *job) string { return strconv.Itoa(j.nodeCount * j.cpusEach) }},
		{"exit_code", (*job).exitCode},
		{"tres-per-job,tres-per-node,tres-per-task,tres-per-socket", constant[*job]("N/A")},
		{"feature,reservation,dependency,command", constant[*job]("(null)")},
	}
	return slices.Concat(fields, jobFields, requestFields)
}

func (c *Cluster) squeue(r *request) error {
	columns, err := parseLayout(r, c.squeueFields(r), "%.18i %.9P %.12j %.8u %.9T %.10M %.6D %N")
	if err != nil {
		return err
	}
	chosen, known := c.findNodes(r.Value("w", "ALL"))
	if !known {
		return fmt.Errorf("error: Invalid node name %s", r.Value("w", ""))
	}
	const minJobAge = 5 * time.Minute // how long the controller remembers a job that has ended
	states := strings.ToUpper(r.Value("t", "PENDING,RUNNING,SUSPENDED"))
	var rows []*job
	for _, j := range c.jobs {
		remembered := j.queued() || c.now.Sub(j.end) <= minJobAge
		inState := states == "ALL" || inList(states, string(j.state))
		task, isTask := j.task(r.Value("j", ""))
		if isTask {
			j = task
		}
		selected := inState && r.allows("u", j.user) && (isTask || r.allows("j", strconv.Itoa(j.id)))
		if remembered && selected && (!r.Has("w") || j.runsOnAny(chosen)) {
			rows = append(rows, j)
		}
	}
	printRows(r, columns, rows, "h")
	return nil
}

// sacctFields returns the fields that sacct can print.
func (c *Cluster) sacctFields(r *request) []field[*job] {
	fields := []field[*job]{
		{"state", func(j *job) string { return string(j.state) + textIf(j.state == cancelled, " by 0") }},
		{"nodelist", func(j *job) string { return cmp.Or(hostlist(j.nodes), "None assigned") }},
		{"submit", func(j *job) string { return r.time(j.submit, "Unknown") }},
		{"start", func(j *job) string { return r.time(j.start, "Unknown") }},
		{"end", func(j *job) string { return r.time(j.end, "Unknown") }},
		{"elapsed", func(j *job) string { return formatDuration(j.elapsed(c.now)) }},
		{"timelimit", func(j *job) string { return formatLimit(j.timeLimit, formatDuration, "UNLIMITED") }},
		{"exitcode", (*job).exitCode},
		{"constraints,reservation", constant[*job]("")},
	}
	return slices.Concat(fields, jobFields, requestFields)
}

func (c *Cluster) sacct(r *request) error {
	seconds, err := strconv.ParseUint(strings.TrimPrefix(r.Value("S", "now-2000000000"), "now-"), 10, 32)
	if err != nil || r.Value("E", "now") != "now" || !r.Has("p") || !r.Has("X") {
		return notSimulated("anything but --parsable --allocations, from now-SECONDS to now,")
	}
	format := r.Value("o", "JobID,JobName,Partition,Account,State,ExitCode")
	delimiter := r.Value("delimiter", "|")
	columns, err := parseDelimited(c.sacctFields(r), format, delimiter)
	if err != nil {
		return err
	}
	columns[len(columns)-1].suffix = delimiter // --parsable also ends each line with the delimiter.
	since := c.now.Add(-time.Duration(seconds) * time.Second)
	chosen, _ := c.findNodes(r.Value("N", ""))
	var rows []*job
	for _, j := range c.jobs {
		inPeriod := j.queued() || !j.end.Before(since)
		eligible := !j.held || r.Has("j")
		wasInState := r.allows("s", string(j.state)) || !j.start.IsZero() && r.allows("s", string(running))
		onNodes := !r.Has("N") || j.runsOnAny(chosen)
		ofUser := r.Has("a") || inList(r.Value("u", r.user), j.user)
		if inPeriod && eligible && wasInState && onNodes && ofUser && r.allows("j", strconv.Itoa(j.id)) {
			rows = append(rows, j)
		}
	}
	printRows(r, columns, rows, "n")
	return nil
}
