package slurmsim

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

const (
	pending   = "PENDING"
	running   = "RUNNING"
	suspended = "SUSPENDED"
	// maxJobs bounds the queue and the history, against an endless loop.
	maxJobs = 10_000
)

type job struct {
	id                             int
	name, user, account, partition string
	tasks                          string // of an array, which only ever waits
	held                           bool
	wanted                         []*node
	nodeCount, cpusEach            int
	timeLimit                      time.Duration // zero is none
	runTime                        time.Duration
	exit                           int

	state              string
	nodes              []*node
	submit, start, end time.Time
}

func (j *job) queued() bool { return j.end.IsZero() }

func (j *job) label() string { return strconv.Itoa(j.id) + when(j.tasks != "", "_["+j.tasks+"]") }

func (j *job) elapsed(now time.Time) time.Duration {
	if j.start.IsZero() {
		return 0
	}
	return cmp.Or(j.end, now).Sub(j.start)
}

// moveTo changes the state, and with it what the job holds of its nodes.
func (j *job) moveTo(state string, at time.Time) {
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

// advance brings nodes and jobs up to now. A job dies with any of its nodes.
func (c *Cluster) advance() {
	lost := map[*node]bool{}
	for _, n := range c.nodes {
		on, booted := n.BootState()
		if !on || !booted.Equal(n.booted) || n.down {
			lost[n] = true
		}
		if !booted.Equal(n.booted) {
			n.register(booted)
		}
		n.away = !on
		n.booted = booted
		n.maintenance = false
	}
	c.reservations = slices.DeleteFunc(c.reservations, func(r reservation) bool { return r.end.Before(c.now) })
	for _, r := range c.reservations {
		for _, n := range r.nodes {
			n.maintenance = n.maintenance || !r.start.After(c.now)
		}
	}
	for _, j := range c.jobs {
		switch elapsed := j.elapsed(c.now); {
		case j.state == running && elapsed >= j.runTime && (j.timeLimit == 0 || j.runTime <= j.timeLimit):
			j.moveTo(cmp.Or(when(j.exit != 0, "FAILED"), "COMPLETED"), j.start.Add(j.runTime))
		case j.state == running && j.timeLimit > 0 && elapsed >= j.timeLimit:
			j.moveTo("TIMEOUT", j.start.Add(j.timeLimit))
		case j.queued() && slices.ContainsFunc(j.nodes, func(n *node) bool { return lost[n] }):
			j.moveTo("NODE_FAIL", c.now)
		}
	}
	for _, j := range c.jobs {
		if j.state == pending && !j.held {
			c.place(j, c.now)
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
		j.moveTo(running, at)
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
