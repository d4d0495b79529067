package command

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// globals are the flags of every command. Their variables are not left to Kong,
// which takes an empty one for a value and reads the process's environment.
type globals struct {
	Nodes       []string `short:"n" sep:"none" placeholder:"SET" help:"The nodes, such as exe[1-4] or @compute (CLUSTERCTL_NODES)"`
	Output      string   `short:"o" default:"table" placeholder:"FORMAT" help:"table, wide, json, yaml, nodeset, name or jq=PROGRAM"`
	Yes         bool     `short:"y" help:"Answer the question of a change with yes"`
	DryRun      bool     `help:"Make every check and say what would happen, but change nothing"`
	Force       bool     `help:"Let protected and unknown hosts be changed"`
	Fanout      *int     `placeholder:"N" help:"Hosts at once (CLUSTERCTL_FANOUT)"`
	Config      []string `sep:"none" placeholder:"PATH" help:"A configuration file or directory; repeatable (CLUSTERCTL_CONFIG)"`
	Context     *string  `placeholder:"NAME" help:"The context to use (CLUSTERCTL_CONTEXT)"`
	Set         []string `sep:"none" placeholder:"PATH=VALUE" help:"Override one setting; repeatable"`
	Progress    string   `placeholder:"MODE" help:"auto, tty, counter, plain or none (CLUSTERCTL_PROGRESS)"`
	ProgressLog string   `placeholder:"FILE" help:"Append progress events as JSON lines (CLUSTERCTL_PROGRESS_LOG)"`
	Demo        bool     `help:"Work on a simulated cluster inside this process"`
	Help        bool     `short:"h" help:"Explain the command"`
}

func usagef(format string, args ...any) error { return fault.Errorf(fault.Usage, format, args...) }

func (g *globals) check() error {
	switch {
	case len(g.Nodes) > 1:
		return usagef("-n is given %d times; join the sets with commas", len(g.Nodes))
	case g.Fanout != nil && *g.Fanout < 1:
		return usagef("--fanout must be at least 1")
	case g.Context != nil && *g.Context == "":
		return usagef("--context is empty; name a context or leave the flag out")
	case g.Demo && (len(g.Config) > 0 || g.Context != nil):
		return usagef("--demo has a configuration of its own; leave out --config and --context")
	}
	return nil
}

// accountFlags are embedded by commands that log in.
type accountFlags struct {
	Root bool   `short:"r" xor:"account" help:"Log in as root"`
	User string `short:"u" xor:"account" placeholder:"USER" help:"Log in as this account"`
}

func (f accountFlags) access(sudo bool) cluster.Access {
	if f.Root {
		f.User = "root"
	}
	return cluster.Access{User: f.User, Sudo: sudo}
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

// timeout is a flag that takes a duration or none. Zero is not given.
type timeout time.Duration

// decoder adapts a parser of text to a type of flag.
func decoder[T any](parse func(string) (T, error)) kong.Option {
	return kong.TypeMapper(reflect.TypeFor[T](), kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("a")
		if err != nil {
			return err
		}
		value, err := parse(token.String())
		target.Set(reflect.ValueOf(value))
		return err
	}))
}

// mappers replace Kong's own, to which 010 is 8, 2d is no duration, and text is
// something to pass through JSON, which loses bytes that are not UTF-8.
func mappers() []kong.Option {
	return []kong.Option{
		decoder(func(text string) (string, error) { return text, nil }),
		decoder(cluster.ParseDuration),
		decoder(func(text string) (int, error) {
			n, err := strconv.ParseInt(text, 10, 32)
			if err != nil || n < 0 {
				return 0, fmt.Errorf("%q is not a whole number of 0 or more", text)
			}
			return int(n), nil
		}),
		decoder(func(text string) (timeout, error) {
			if strings.EqualFold(text, "none") {
				return timeout(cluster.NoTimeout), nil
			}
			d, err := cluster.ParseDuration(text)
			if err == nil && d == 0 {
				err = errors.New("must be more than 0; write none for no limit")
			}
			return timeout(d), err
		}),
	}
}
