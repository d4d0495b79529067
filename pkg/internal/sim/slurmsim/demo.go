package slurmsim

import "time"

// DemoNodes is how many nodes [Cluster.StartDemo] needs.
const DemoNodes = 64

// StartDemo gives the cluster a morning's work: jobs on the nodes 49 to 58, some
// that wait and some that have ended, node 60 drained, and a reservation for next
// week. Call it before any client.
func (c *Cluster) StartDemo() {
	for _, a := range []map[string]string{
		{"name": "climate", "organization": "earth sciences", "description": "ocean and climate models", "fairshare": "40"},
		{"name": "genomics", "organization": "life sciences", "description": "sequence analysis", "fairshare": "20"},
	} {
		c.addAccount(a["name"], a)
	}
	c.modifyAccount("genomics", map[string]string{"grptres": "cpu=512", "maxjobs": "100", "maxwall": "2-00:00:00"})
	c.addUser("user01", map[string]string{"account": "climate"})
	c.addUser("user02", map[string]string{"account": "genomics,proj"})

	const day = 24 * time.Hour
	for _, d := range []struct {
		job
		first, last int
		age         time.Duration
	}{
		{job{name: "ocean-model", user: "user01", cpusEach: nodeCPUs, runTime: day}, 49, 56, 5 * time.Hour},
		{job{name: "index", user: "user02", cpusEach: 4, runTime: 12 * time.Minute}, 57, 57, 55 * time.Minute},
		{job{
			name:     "assemble",
			user:     "user02",
			cpusEach: 8,
			runTime:  3 * time.Minute,
			exit:     1,
		}, 58, 58, 40 * time.Minute},
		{job{name: "assemble", user: "user02", cpusEach: 8, runTime: day}, 57, 58, 25 * time.Minute},
		{job{name: "ocean-restart", user: "user01", cpusEach: nodeCPUs, runTime: day}, 49, 56, 20 * time.Minute},
		{job{name: "align", user: "user02", cpusEach: 1, tasks: "1-40", held: true}, 57, 57, 10 * time.Minute},
	} {
		d.account = c.user(d.user).defaultAccount
		d.partition = "main"
		d.timeLimit = 2 * day
		d.wanted = c.nodes[d.first-1 : d.last]
		d.nodeCount = d.last - d.first + 1
		d.submit = c.now.Add(-d.age).Truncate(time.Second)
		if j := c.enqueue(d.job); !j.held {
			c.place(j, j.submit)
		}
	}
	start := c.now.Add(7 * day).Truncate(time.Hour)
	c.reservations = []reservation{{"cooling", "root", "MAINT,IGNORE_JOBS", c.nodes[49-1 : 64], start, start.Add(6 * time.Hour)}}
	n := c.nodes[60-1]
	n.drain = true
	n.reason = "DIMM B2 has ECC errors"
	n.reasonUser = "root"
	n.reasonTime = c.now.Add(-2*day - 3*time.Hour)
}
