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
// 128 KiB, and the login shell gets the whole command as one.
const maxList = 100 << 10

// shortList returns the nodes as an argument, or nothing if they are nil or too many.
// It serves filters that only save output.
func shortList(nodes *nodeset.Set) string {
	if nodes == nil || nodes.Len() > maxList {
		return ""
	}
	if hostlist := nodes.Hostlist(); len(hostlist) <= maxList {
		return hostlist
	}
	return ""
}

// preferences are the variables with which an account's profile would filter or
// reshape what a program prints. Those that lead to the cluster, such as
// SLURM_CONF, stay.
var preferences = map[string][]string{
	"sinfo": {"SINFO_ALL", "SINFO_FEDERATION", "SINFO_FORMAT", "SINFO_FUTURE", "SINFO_LOCAL", "SINFO_PARTITION", "SINFO_SORT"},
	"squeue": {
		"SQUEUE_ACCOUNT", "SQUEUE_ALL", "SQUEUE_ARRAY", "SQUEUE_ARRAY_UNIQUE", "SQUEUE_FEDERATION", "SQUEUE_FORMAT",
		"SQUEUE_FORMAT2", "SQUEUE_LICENSES", "SQUEUE_LOCAL", "SQUEUE_NAMES", "SQUEUE_PARTITION", "SQUEUE_PRIORITY",
		"SQUEUE_QOS", "SQUEUE_SIB", "SQUEUE_SIBLING", "SQUEUE_SORT", "SQUEUE_STATES", "SQUEUE_USERS",
	},
	"sacct":    {"SACCT_FEDERATION", "SACCT_FORMAT", "SACCT_LOCAL"},
	"scontrol": {"SCONTROL_ALL", "SCONTROL_FEDERATION", "SCONTROL_FUTURE", "SCONTROL_LOCAL", "SCONTROL_SIB", "SCONTROL_SIBLING"},
}

// A call is one run of one of Slurm's programs.
type call struct {
	argv       []string
	stdin      string
	timeSuffix string // follows each time that the program prints
	isChange   bool
}

func (c *Client) run(ctx context.Context, argv ...string) (string, error) {
	return c.call(ctx, call{argv: argv})
}

func (c *Client) call(ctx context.Context, k call) (string, error) {
	program := k.argv[0]
	argv := []string{"env"}
	for _, name := range slices.Concat([]string{"SLURM_CLUSTERS", "SLURM_JSON", "SLURM_YAML"}, preferences[program]) {
		argv = append(argv, "-u", name)
	}
	// Without SLURM_BITSTR_LEN the tasks of an array are cut at 64 characters.
	argv = append(argv, "SLURM_TIME_FORMAT=%s"+k.timeSuffix, "SLURM_BITSTR_LEN=0")
	command := transport.Command{Argv: append(argv, k.argv...), Timeout: c.options.Timeout, RunToEnd: k.isChange}
	if k.stdin != "" {
		command.Stdin = strings.NewReader(k.stdin)
		command.StdinSize = int64(len(k.stdin))
	}
	output, err := transport.Output(ctx, c.options.Runner, c.options.Target, program, command)
	return string(output), err
}

// list runs sinfo or squeue for these --Format fields, each at its full length.
func list[T any](ctx context.Context, c *Client, argv, fields []string, read func(*report.Row) T) ([]T, error) {
	marker := report.NewMarker()
	format := "--Format=" + strings.Join(fields, ":"+marker+",") + ":" + marker
	output, err := c.run(ctx, slices.Concat(argv, []string{"--all", "--local", "--noheader", "--noconvert", format})...)
	if err != nil {
		return nil, explainDenial(err)
	}
	values, err := report.Marked(output, marker, len(fields), read)
	return values, c.unreadable(argv[0], err)
}

// unreadable says whose output a parser refused. It returns nil for nil.
func (c *Client) unreadable(program string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read what %s on %s printed: %w", program, c.options.Target.Hostname(), err)
}

// said reports whether err is a program's failure with one of the phrases.
func said(err error, phrases ...string) bool {
	exit, ok := errors.AsType[*transport.ExitError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(exit.Said, phrase) })
}

// split divides the nodes into sets that each fit into one argument.
func split(nodes nodeset.Set) []nodeset.Set {
	if nodes.IsEmpty() {
		return nil
	}
	count := len(nodes.Hostlist())/maxList + 1
	if count == 1 || nodes.Len() == 1 {
		return []nodeset.Set{nodes}
	}
	room := (nodes.Len() + count - 1) / count
	first := nodes.Filter(func(string) bool {
		room--
		return room >= 0
	})
	return append(split(first), split(nodes.Difference(first))...)
}
