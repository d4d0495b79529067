package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// maxList is the longest list of nodes that goes into one argument. Linux allows
// 128 KiB for an argument, and the login shell gets the whole command as one.
const maxList = 100 << 10

// filterArgument returns the nodes as an argument, or "" if they are nil or too many.
// It is for filters that only save output, and may therefore be left out.
func filterArgument(nodes *nodeset.Set) string {
	if nodes == nil || nodes.Len() > maxList {
		return ""
	}
	hostlist := nodes.Hostlist()
	if len(hostlist) > maxList {
		return ""
	}
	return hostlist
}

// sharedOutputVariables would filter or reshape what any of Slurm's programs prints, if the
// account's profile sets them. Variables that lead to the cluster, such as SLURM_CONF, are kept.
var sharedOutputVariables = []string{"SLURM_CLUSTERS", "SLURM_JSON", "SLURM_YAML"}

// outputVariables are like sharedOutputVariables, for one program each.
var outputVariables = map[string][]string{
	"sinfo": {
		"SINFO_ALL", "SINFO_FEDERATION", "SINFO_FORMAT", "SINFO_FUTURE", "SINFO_LOCAL", "SINFO_PARTITION", "SINFO_SORT",
	},
	"squeue": {
		"SQUEUE_ACCOUNT", "SQUEUE_ALL", "SQUEUE_ARRAY", "SQUEUE_ARRAY_UNIQUE", "SQUEUE_FEDERATION", "SQUEUE_FORMAT",
		"SQUEUE_FORMAT2", "SQUEUE_LICENSES", "SQUEUE_LOCAL", "SQUEUE_NAMES", "SQUEUE_PARTITION", "SQUEUE_PRIORITY",
		"SQUEUE_QOS", "SQUEUE_SIB", "SQUEUE_SIBLING", "SQUEUE_SORT", "SQUEUE_STATES", "SQUEUE_USERS",
	},
	"sacct": {"SACCT_FEDERATION", "SACCT_FORMAT", "SACCT_LOCAL"},
	"scontrol": {
		"SCONTROL_ALL", "SCONTROL_FEDERATION", "SCONTROL_FUTURE", "SCONTROL_LOCAL", "SCONTROL_SIB", "SCONTROL_SIBLING",
	},
}

// A call is one run of one of Slurm's programs.
type call struct {
	argv  []string
	stdin string
	// timeSuffix follows each time that the program prints.
	timeSuffix string
	// isChange lets the program run to its end, even after a timeout or an interrupt.
	isChange bool
}

// run runs a program that only reads, and returns its output.
func (c *Client) run(ctx context.Context, argv ...string) (string, error) {
	return c.runCall(ctx, call{argv: argv})
}

// runCall runs a program in an environment that fixes the form of its output.
func (c *Client) runCall(ctx context.Context, request call) (string, error) {
	program := request.argv[0]
	argv := []string{"env"}
	for _, name := range slices.Concat(sharedOutputVariables, outputVariables[program]) {
		argv = append(argv, "-u", name)
	}
	// Without SLURM_BITSTR_LEN the tasks of an array are cut at 64 characters.
	argv = append(argv, "SLURM_TIME_FORMAT=%s"+request.timeSuffix, "SLURM_BITSTR_LEN=0")
	argv = append(argv, request.argv...)

	command := transport.Command{Argv: argv, Timeout: c.options.Timeout, RunToEnd: request.isChange}
	if request.stdin != "" {
		command.Stdin = strings.NewReader(request.stdin)
		command.StdinSize = int64(len(request.stdin))
	}
	output, err := transport.Output(ctx, c.options.Runner, c.options.Target, program, command)
	return string(output), err
}

// listRows runs sinfo or squeue for these --Format fields, each at its full length.
func listRows[T any](ctx context.Context, c *Client, argv, fields []string, read func(*report.Row) T) ([]T, error) {
	marker := report.NewMarker()
	format := "--Format=" + strings.Join(fields, ":"+marker+",") + ":" + marker
	argv = slices.Concat(argv, []string{"--all", "--local", "--noheader", "--noconvert", format})
	output, err := c.run(ctx, argv...)
	if err != nil {
		return nil, explainDenial(err)
	}
	values, err := report.Marked(output, marker, len(fields), read)
	return values, c.unreadable(argv[0], err)
}

// listOption returns the argument name=a,b,c, or no argument if there are no items.
func listOption(name string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{name + "=" + strings.Join(items, ",")}
}

// unreadable adds the program and its host to the error of a parser. It returns nil for nil.
func (c *Client) unreadable(program string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read what %s on %s printed: %w", program, c.options.Target.Hostname(), err)
}

// failedWith reports whether err is the failure of a program whose message has one of the phrases.
func failedWith(err error, phrases ...string) bool {
	exit, exited := errors.AsType[*transport.ExitError](err)
	if !exited {
		return false
	}
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(exit.Said, phrase) })
}

// splitForArguments divides the nodes into sets that each fit into one argument.
func splitForArguments(nodes nodeset.Set) []nodeset.Set {
	if nodes.IsEmpty() {
		return nil
	}
	parts := len(nodes.Hostlist())/maxList + 1
	if parts == 1 || nodes.Len() == 1 {
		return []nodeset.Set{nodes}
	}
	size := (nodes.Len() + parts - 1) / parts
	seen := 0
	first := nodes.Filter(func(string) bool {
		seen++
		return seen <= size
	})
	// Names differ in length, so the first part may still be too long.
	return append(splitForArguments(first), splitForArguments(nodes.Difference(first))...)
}
