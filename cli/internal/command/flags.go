package command

import (
	"slices"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// globals are the flags of every command. Their variables are not left to Kong,
// which takes an empty one for a value and reads the process's environment.
type globals struct {
	Nodes       []string   `short:"n" sep:"none" placeholder:"SET" help:"The nodes, such as exe[1-4] or @compute (CLUSTERCTL_NODES)"`
	Exclude     []string   `short:"x" sep:"none" placeholder:"SET" help:"Leave these nodes out; repeatable"`
	AllowEmpty  bool       `help:"If the set turns out to have no node, do nothing and exit 0"`
	Output      string     `short:"o" default:"table" placeholder:"FORMAT" help:"table, wide, csv, json, yaml, nodeset, name, prometheus or jq=PROGRAM"`
	Dedup       bool       `short:"b" help:"Print equal rows or output once, with the nodes that have them"`
	Yes         bool       `short:"y" help:"Answer the question of a change with yes"`
	DryRun      bool       `help:"Make every check and say what would happen, but change nothing"`
	Force       bool       `help:"Let protected and unknown hosts be changed"`
	Note        changeNote `placeholder:"TEXT" help:"Record this with the change, such as a ticket's number"`
	Fanout      count      `placeholder:"N" help:"Hosts at once (CLUSTERCTL_FANOUT)"`
	Config      []string   `sep:"none" placeholder:"PATH" help:"A configuration file or directory; repeatable (CLUSTERCTL_CONFIG)"`
	Context     *string    `placeholder:"NAME" help:"The context to use (CLUSTERCTL_CONTEXT)"`
	Set         []string   `sep:"none" placeholder:"PATH=VALUE" help:"Override one setting; repeatable"`
	Progress    string     `placeholder:"MODE" help:"auto, tty, counter, plain or none (CLUSTERCTL_PROGRESS)"`
	ProgressLog string     `placeholder:"FILE" help:"Append progress events as JSON lines (CLUSTERCTL_PROGRESS_LOG)"`
	Demo        bool       `help:"Work on a simulated cluster inside this process"`
	Help        bool       `short:"h" help:"Explain the command"`
}

// usagef returns an error that blames the command line, and so ends in exit 2.
func usagef(format string, args ...any) error { return fault.Errorf(fault.Usage, format, args...) }

// check refuses flags that are empty or contradict each other.
func (g *globals) check() error {
	switch {
	case len(g.Nodes) > 1:
		return usagef("-n is given %d times; join the sets with commas", len(g.Nodes))
	case slices.ContainsFunc(g.Exclude, isBlank):
		return usagef("--exclude is empty; was it an unset variable?")
	case g.Context != nil && *g.Context == "":
		return usagef("--context is empty; name a context or leave the flag out")
	case g.Demo && (len(g.Config) > 0 || g.Context != nil):
		return usagef("--demo has a configuration of its own; leave out --config and --context")
	}
	return nil
}

// accountFlags are embedded by commands that log in.
type accountFlags struct {
	Root bool     `short:"r" xor:"account" help:"Log in as root"`
	User nonBlank `short:"u" xor:"account" placeholder:"USER" help:"Log in as this account"`
}

// access returns the account of the flags. Pass the command's own --sudo, if it has one.
func (f accountFlags) access(sudo bool) cluster.Access {
	if f.Root {
		f.User = "root"
	}
	return cluster.Access{User: string(f.User), Sudo: sudo}
}

// reachFlags are embedded by commands that can also go through Slurm.
type reachFlags struct {
	accountFlags
	Sudo bool   `help:"Work as root through sudo, asking once for a password if need be"`
	Via  string `enum:"ssh,slurm" default:"ssh" placeholder:"WAY" help:"ssh, or slurm: once through srun for all nodes, as root"`
}

func (f reachFlags) reach() cluster.Access {
	access := f.access(f.Sudo)
	access.ViaSlurm = f.Via == "slurm"
	return access
}
