package slurmsim

import "time"

const day = 24 * time.Hour

// DemoNodes is how many nodes [Cluster.StartDemo] needs.
const DemoNodes = 64

// StartDemo gives the cluster a morning's work: jobs on the nodes 49 to 58, some
// that wait and some that have ended, node 60 drained, which one job needs, and a reservation for next
// week. Call it before any client.
func (c *Cluster) StartDemo() {
	c.addDemoAccounts()
	c.addDemoJobs()
	c.addDemoEvents()
	for _, n := range c.nodeRange(61, 64) {
		n.features = "nvlink"
	}

	start := c.now.Add(7 * day).Truncate(time.Hour)
	c.reservations = []reservation{{
		name:  "cooling",
		users: "root",
		flags: "MAINT,IGNORE_JOBS",
		nodes: c.nodeRange(49, 64),
		start: start,
		end:   start.Add(6 * time.Hour),
	}}

	drained := c.nodes[60-1]
	drained.drain = true
	drained.reason = "DIMM B2 has ECC errors"
	drained.reasonUser = "root"
	drained.reasonTime = c.now.Add(-2*day - 3*time.Hour)
	c.recordEvent(drained)
}

// nodeRange returns the nodes with the numbers first to last. The first node has the number 1.
func (c *Cluster) nodeRange(first, last int) []*node { return c.nodes[first-1 : last] }

func (c *Cluster) addDemoAccounts() {
	c.addAccount("climate", map[string]string{
		"organization": "earth sciences",
		"description":  "ocean and climate models",
		"fairshare":    "40",
	})
	c.addAccount("genomics", map[string]string{
		"organization": "life sciences",
		"description":  "sequence analysis",
		"fairshare":    "20",
	})
	c.modifyAccount("genomics", map[string]string{"grptres": "cpu=512", "maxjobs": "100", "maxwall": "2-00:00:00"})
	c.addUser("user01", map[string]string{"account": "climate"})
	c.addUser("user02", map[string]string{"account": "genomics,proj"})
}

func (c *Cluster) addDemoJobs() {
	submit := func(ago time.Duration, nodes []*node, j job) {
		j.account = c.user(j.user).defaultAccount
		j.partition = "main"
		j.timeLimit = 2 * day
		j.wanted = nodes
		j.nodeCount = len(nodes)
		j.submit = c.now.Add(-ago).Truncate(time.Second)
		queued := c.enqueue(j)
		if !queued.held {
			c.place(queued, queued.submit)
		}
	}
	submit(5*time.Hour, c.nodeRange(49, 56),
		job{name: "ocean-model", user: "user01", cpusEach: nodeCPUs, runTime: day})
	submit(55*time.Minute, c.nodeRange(57, 57),
		job{name: "index", user: "user02", cpusEach: 4, runTime: 12 * time.Minute})
	submit(40*time.Minute, c.nodeRange(58, 58),
		job{name: "assemble", user: "user02", cpusEach: 8, runTime: 3 * time.Minute, exit: 1})
	submit(25*time.Minute, c.nodeRange(57, 58),
		job{name: "assemble", user: "user02", cpusEach: 8, runTime: day})
	submit(20*time.Minute, c.nodeRange(49, 56),
		job{name: "ocean-restart", user: "user01", cpusEach: nodeCPUs, runTime: day})
	submit(10*time.Minute, c.nodeRange(57, 57),
		job{name: "align", user: "user02", cpusEach: 1, tasks: "1-40", held: true})
	submit(5*time.Minute, c.nodeRange(53, 60),
		job{name: "ice-sheet", user: "user01", cpusEach: nodeCPUs, runTime: day})
}
