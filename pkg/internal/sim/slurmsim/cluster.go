// Package slurmsim simulates a small Slurm: a controller that starts jobs where
// they fit, an accounting database, and their clients. It keeps the quirks of the
// real ones that matter to clusterctl, and refuses by name what it does not have.
package slurmsim

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

// ChangeKind is that of every change which a client makes.
const ChangeKind = "slurm"

// What each node has.
const (
	nodeCPUs      = 32
	nodeMemoryMiB = 256_000
)

// A Cluster is the state of Slurm's controller and database. The state is brought up to date when a
// client runs, so nothing runs in the background.
type Cluster struct {
	name  string
	login *sim.Host

	mu           sync.Mutex
	now          time.Time // of the request that is being served
	nodes        []*node
	byName       map[string]*node
	partitions   []partition
	jobs         []*job
	reservations []reservation
	events       []*event
	accounts     []*account
	users        []*user
}

type partition struct {
	name    string
	nodes   []*node
	maxTime time.Duration // zero is none
}

// Install puts the clients of a new cluster on the login host. Its partitions are
// main, with all nodes, and debug, with the last two.
func Install(name string, login *sim.Host, hosts []*sim.Host) *Cluster {
	c := &Cluster{name: name, login: login, byName: map[string]*node{}, now: time.Now()}
	for _, host := range hosts {
		n := &node{Host: host}
		_, n.booted = host.BootState()
		n.register(n.booted)
		c.nodes = append(c.nodes, n)
		c.byName[host.Name] = n
	}
	lastTwo := c.nodes[max(len(c.nodes)-2, 0):]
	c.partitions = []partition{
		{name: "main", nodes: c.nodes},
		{name: "debug", nodes: lastTwo, maxTime: 30 * time.Minute},
	}
	for _, p := range c.partitions {
		for _, n := range p.nodes {
			n.partitions = append(n.partitions, p.name)
		}
	}
	c.addFirstAccounts()
	c.installClients()
	return c
}

// installClients puts Slurm's programs on the login host, each with the options that it takes.
func (c *Cluster) installClients() {
	install := func(name string, main func(*request) error, options string) {
		c.login.Install(name, c.program(options, main))
	}
	install("sinfo", c.sinfo, "N,Node h,noheader a,all local noconvert n,nodes= p,partition= O,Format= o,format=")
	install("squeue", c.squeue, "h,noheader a,all local noconvert w,nodelist= u,user= t,states= "+
		"j,jobs= O,Format= o,format=")
	install("sacct", c.sacct, "a,allusers X,allocations D,duplicates n,noheader p,parsable local noconvert delimiter= "+
		"o,format= u,user= s,state= j,jobs= N,nodelist= S,starttime= E,endtime=")
	install("sbatch", c.sbatch, "parsable H,hold wrap= o,output= D,chdir= J,job-name= "+
		"w,nodelist= N,nodes= n,ntasks= t,time= p,partition= a,array=")
	install("scancel", c.scancel, "u,user=")
	install("scontrol", c.scontrol, "a,all o,oneliner")
	install("sacctmgr", c.sacctmgr, "i,immediate n,noheader P,parsable2")
	install("sshare", c.sshare, "a,all n,noheader P,parsable2 A,accounts= o,format=")
}

func (c *Cluster) record(format string, args ...any) {
	c.login.Record(ChangeKind, fmt.Sprintf(format, args...))
}

// findNodes returns the known nodes of a list, and whether it names no others.
func (c *Cluster) findNodes(list string) (nodes []*node, allKnown bool) {
	if strings.EqualFold(list, "ALL") {
		return c.nodes, true
	}
	names, err := nodeset.Parse(list)
	if err != nil || names.IsEmpty() {
		return nil, false
	}
	for _, n := range c.nodes {
		if names.Contains(n.Name) {
			nodes = append(nodes, n)
		}
	}
	return nodes, len(nodes) == names.Len()
}

func hostlist(nodes []*node) string {
	if len(nodes) == 1 {
		return nodes[0].Name
	}
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return nodeset.OfValid(names...).Hostlist()
}
