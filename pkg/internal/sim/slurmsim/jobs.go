package slurmsim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A jobState is the state of a job, as Slurm spells it.
type jobState string

const (
	pending    jobState = "PENDING"
	running    jobState = "RUNNING"
	suspended  jobState = "SUSPENDED"
	completed  jobState = "COMPLETED"
	failed     jobState = "FAILED"
	cancelled  jobState = "CANCELLED"
	timedOut   jobState = "TIMEOUT"
	nodeFailed jobState = "NODE_FAIL"
)

// maxJobs bounds the queue and the history, against an endless loop.
const maxJobs = 10_000

type job struct {
	id        int
	name      string
	user      string
	account   string
	partition string
	tasks     string // of an array, which never starts
	held      bool
	wanted    []*node // the nodes on which the job may run
	nodeCount int
	cpusEach  int
	timeLimit time.Duration // zero is none
	runTime   time.Duration // how long the script takes
	exit      int           // the script's exit status

	state  jobState
	nodes  []*node // the nodes on which the job was started
	submit time.Time
	start  time.Time
	end    time.Time
}

// runsOnAny reports whether the job was started on any of the nodes.
func (j *job) runsOnAny(nodes []*node) bool {
	return slices.ContainsFunc(j.nodes, func(n *node) bool { return slices.Contains(nodes, n) })
}

// queued reports whether the job has not ended yet.
func (j *job) queued() bool { return j.end.IsZero() }

// label returns the job's id as squeue prints it.
func (j *job) label() string {
	if _, err := strconv.Atoi(j.tasks); err == nil {
		return strconv.Itoa(j.id) + "_" + j.tasks
	}
	return strconv.Itoa(j.id) + textIf(j.tasks != "", "_["+j.tasks+"]")
}

// task returns the job as the one task of its array that an ID such as 6_3 names.
func (j *job) task(id string) (*job, bool) {
	index, isOfJob := strings.CutPrefix(id, strconv.Itoa(j.id)+"_")
	if !isOfJob {
		return nil, false
	}
	tasks, err := nodeset.Parse("t[" + j.tasks + "]")
	if err != nil || !tasks.Contains("t"+index) {
		return nil, false
	}
	task := *j
	task.tasks = index
	return &task, true
}

func (j *job) elapsed(now time.Time) time.Duration {
	if j.start.IsZero() {
		return 0
	}
	return cmp.Or(j.end, now).Sub(j.start)
}

// setState changes the job's state, and takes or frees the CPUs of its nodes.
func (j *job) setState(state jobState, at time.Time) {
	for _, n := range j.nodes {
		if j.state == running {
			n.allocated -= j.cpusEach
		}
		if state == running {
			n.allocated += j.cpusEach
		}
	}
	j.state = state
	if state == running {
		j.start = at
	} else if state != suspended {
		j.end = at
	}
}

// advance brings nodes, reservations and jobs up to c.now.
func (c *Cluster) advance() {
	lost := c.updateFromHosts()
	c.applyReservations()
	c.endJobs(lost)
	for _, j := range c.jobs {
		if j.state == pending && !j.held {
			c.place(j, c.now)
		}
	}
}

// updateFromHosts notes which hosts are off or have rebooted. It returns the nodes
// that have lost their jobs.
func (c *Cluster) updateFromHosts() map[*node]bool {
	lost := map[*node]bool{}
	for _, n := range c.nodes {
		on, booted := n.BootState()
		rebooted := !booted.Equal(n.booted)
		if !on || rebooted || n.down {
			lost[n] = true
		}
		if rebooted {
			n.register(booted)
		}
		n.unresponsive = !on || n.IsHung()
		n.booted = booted
	}
	return lost
}

// applyReservations drops the reservations that have ended, and marks the nodes of
// those that have begun.
func (c *Cluster) applyReservations() {
	for _, n := range c.nodes {
		n.maintenance = false
	}
	c.reservations = slices.DeleteFunc(c.reservations, func(r reservation) bool { return r.end.Before(c.now) })
	for _, r := range c.reservations {
		if r.start.After(c.now) {
			continue
		}
		for _, n := range r.nodes {
			n.maintenance = true
		}
	}
}

// endJobs ends each job that has finished, has reached its time limit or has lost a node.
func (c *Cluster) endJobs(lost map[*node]bool) {
	for _, j := range c.jobs {
		elapsed := j.elapsed(c.now)
		withinLimit := j.timeLimit == 0 || j.runTime <= j.timeLimit
		finished := j.state == running && elapsed >= j.runTime && withinLimit
		switch {
		case finished && j.exit == 0:
			j.setState(completed, j.start.Add(j.runTime))
		case finished:
			j.setState(failed, j.start.Add(j.runTime))
		case j.state == running && j.timeLimit > 0 && elapsed >= j.timeLimit:
			j.setState(timedOut, j.start.Add(j.timeLimit))
		case j.queued() && slices.ContainsFunc(j.nodes, func(n *node) bool { return lost[n] }):
			j.setState(nodeFailed, c.now)
		}
	}
}

// place starts the job if it fits.
func (c *Cluster) place(j *job, at time.Time) {
	var free []*node
	for _, n := range j.wanted {
		if n.usable() && n.allocated+j.cpusEach <= nodeCPUs && len(free) < j.nodeCount {
			free = append(free, n)
		}
	}
	if len(free) == j.nodeCount {
		j.nodes = free
		j.setState(running, at)
	}
}

func (c *Cluster) enqueue(j job) *job {
	j.id = len(c.jobs) + 1
	j.state = pending
	c.jobs = append(c.jobs, &j)
	return &j
}

// jobFields are those that squeue and sacct print alike.
var jobFields = []field[*job]{
	{"jobid,jobarrayid,i", (*job).label},
	{"user,username,u", func(j *job) string { return j.user }},
	{"account,a", func(j *job) string { return j.account }},
	{"partition,P", func(j *job) string { return j.partition }},
	{"nodes,numnodes,nnodes,D", func(j *job) string { return strconv.Itoa(j.nodeCount) }},
	{"cpus,numcpus,ncpus,C", func(j *job) string { return strconv.Itoa(j.nodeCount * j.cpusEach) }},
	{"name,jobname,j", func(j *job) string { return j.name }},
}
