package slurm

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A HookKind is the key of slurm.conf that sets a hook.
type HookKind string

// The kinds of hooks, in the order in which a job runs them.
const (
	CliFilter       HookKind = "CliFilterPlugins"
	PrologSlurmctld HookKind = "PrologSlurmctld"
	SrunProlog      HookKind = "SrunProlog"
	Prolog          HookKind = "Prolog"
	TaskProlog      HookKind = "TaskProlog"
	TaskEpilog      HookKind = "TaskEpilog"
	SrunEpilog      HookKind = "SrunEpilog"
	Epilog          HookKind = "Epilog"
	EpilogSlurmctld HookKind = "EpilogSlurmctld"

	// SpankPlugin is a line of plugstack.conf. Such a plugin may act at any of these points.
	SpankPlugin HookKind = "SPANK plugin"
)

// hookKeys are the kinds that are keys of slurm.conf.
var hookKeys = []HookKind{
	CliFilter, PrologSlurmctld, SrunProlog, Prolog, TaskProlog, TaskEpilog, SrunEpilog, Epilog, EpilogSlurmctld,
}

// needsAllocation reports whether the hook runs only for a job that the controller knows. The
// controller runs its own two hooks, and slurmd runs Epilog when the controller ends a job.
func (k HookKind) needsAllocation() bool {
	return k == PrologSlurmctld || k == Epilog || k == EpilogSlurmctld
}

// A Hook is a program or plugin of the site that Slurm runs around a job or a step.
type Hook struct {
	Kind    HookKind
	Program string
}

// String returns the kind and the program, such as "Prolog /etc/slurm/prolog".
func (h Hook) String() string { return string(h.Kind) + " " + h.Program }

// Hooks is a list of hooks.
type Hooks []Hook

// String returns the hooks with commas between them.
func (hooks Hooks) String() string {
	names := make([]string, len(hooks))
	for i, hook := range hooks {
		names[i] = hook.String()
	}
	return strings.Join(names, ", ")
}

func readHooks(settings report.Settings) Hooks {
	var hooks Hooks
	for _, kind := range hookKeys {
		for _, program := range settings.All(string(kind)) {
			if !strings.EqualFold(program, "none") && program != "cli_filter/none" {
				hooks = append(hooks, Hook{Kind: kind, Program: program})
			}
		}
	}
	return hooks
}

// StepHooks returns the hooks that srun would set off from the client's host, even
// without an allocation.
//
// It asks the controller and also reads slurm.conf on the host, and fails only if
// neither can be had. Either may know a hook that the other does not: srun reads the
// file, and the daemons keep what the file said when they started.
func (c *Client) StepHooks(ctx context.Context) (Hooks, error) {
	settings, controllerErr := c.controllerSettings(ctx)
	if controllerErr != nil && !shouldTryFile(ctx, controllerErr) {
		return nil, controllerErr
	}
	candidates := readHooks(settings)

	conf, fileErr := c.readConf(ctx)
	switch {
	case fileErr == nil:
		plugins, err := c.spankPlugins(ctx, conf)
		if err != nil {
			return nil, err
		}
		candidates = slices.Concat(candidates, readHooks(conf.settings), plugins)
	case controllerErr != nil:
		return nil, noSettings(controllerErr, fileErr)
	case ctx.Err() != nil:
		return nil, fileErr
	}

	var hooks Hooks
	for _, hook := range candidates {
		if !hook.Kind.needsAllocation() && !slices.Contains(hooks, hook) {
			hooks = append(hooks, hook)
		}
	}
	return hooks, nil
}

// listPlugins prints the plugins of the plugstack.conf in $1. That file is optional,
// and includes others by patterns, which are relative to its directory.
const listPlugins = `list() {
	depth=$1
	shift
	[ "$depth" -lt 16 ] || return 0
	for file; do
		[ -e "$file" ] || continue
		while read -r word value rest || [ -n "$word" ]; do
			case $word in
			[Ii][Nn][Cc][Ll][Uu][Dd][Ee]) (cd "$(dirname "$file")" && list $((depth + 1)) $value) || exit ;;
			'' | '#'*) ;;
			*) echo "$value" ;;
			esac
		done <"$file" || exit
	done
}
list 0 "$1"`

// spankPlugins returns the plugins that the site's plugstack.conf loads.
func (c *Client) spankPlugins(ctx context.Context, conf *confReader) (Hooks, error) {
	file := cmp.Or(conf.settings.Get("PlugStackConfig"), "plugstack.conf")
	if !path.IsAbs(file) {
		file = path.Join(path.Dir(conf.path), file)
	}
	output, err := c.run(ctx, "sh", "-c", listPlugins, "sh", file)
	if err != nil {
		return nil, err
	}
	var plugins Hooks
	for name := range strings.FieldsSeq(output) {
		plugins = append(plugins, Hook{Kind: SpankPlugin, Program: name})
	}
	return plugins, nil
}
