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

// A Cluster is the state of controller and database. It moves on only when a
// client asks, so nothing runs in the background.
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
	c.partitions = []partition{{"main", c.nodes, 0}, {"debug", c.nodes[max(len(c.nodes)-2, 0):], 30 * time.Minute}}
	for _, p := range c.partitions {
		for _, n := range p.nodes {
			n.partitions = append(n.partitions, p.name)
		}
	}
	c.openAccounts()
	for name, p := range map[string]struct {
		options string
		main    func(*request) error
	}{
		"sinfo":    {"N,Node h,noheader a,all local noconvert n,nodes= p,partition= O,Format= o,format=", c.sinfo},
		"squeue":   {"h,noheader a,all local noconvert w,nodelist= u,user= t,states= j,jobs= O,Format= o,format=", c.squeue},
		"sacct":    {"a,allusers X,allocations D,duplicates n,noheader p,parsable local noconvert delimiter= o,format= u,user= s,state= j,jobs= N,nodelist= S,starttime= E,endtime=", c.sacct},
		"sbatch":   {"parsable H,hold wrap= o,output= D,chdir= J,job-name= w,nodelist= N,nodes= n,ntasks= t,time= p,partition= a,array=", c.sbatch},
		"scancel":  {"u,user=", c.scancel},
		"scontrol": {"a,all o,oneliner", c.scontrol},
		"sacctmgr": {"i,immediate n,noheader P,parsable2", c.sacctmgr},
		"sshare":   {"a,all n,noheader P,parsable2 A,accounts= o,format=", c.sshare},
	} {
		login.Install(name, c.program(p.options, p.main))
	}
	return c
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
	set, _ := nodeset.Of(names...) // they are host names
	return set.Hostlist()
}
