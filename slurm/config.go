package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Config holds the settings of a site that decide what is safe there.
type Config struct {
	// File is the slurm.conf that was read because the controller did not answer.
	// It is empty if the settings are the controller's.
	File string
	// Version is the controller's, or with File that of the clients.
	Version Version
	// SlurmUser is the name of the account that runs the controller.
	SlurmUser string
	// Hooks are the site's prologs and epilogs, in the order in which a job runs them.
	Hooks []Hook
	// PrivateData names what only an operator may see, in lower case, such as "jobs".
	PrivateData []string
	PowerSaving PowerSaving
	RateLimit   RateLimit
}

// A HookKind is the key of slurm.conf that sets a hook.
type HookKind string

// The kinds of hooks.
const (
	PrologSlurmctld HookKind = "PrologSlurmctld"
	SrunProlog      HookKind = "SrunProlog"
	Prolog          HookKind = "Prolog"
	TaskProlog      HookKind = "TaskProlog"
	TaskEpilog      HookKind = "TaskEpilog"
	SrunEpilog      HookKind = "SrunEpilog"
	Epilog          HookKind = "Epilog"
	EpilogSlurmctld HookKind = "EpilogSlurmctld"
)

var hookKinds = []HookKind{PrologSlurmctld, SrunProlog, Prolog, TaskProlog, TaskEpilog, SrunEpilog, Epilog, EpilogSlurmctld}

// A Hook is a program of the site that Slurm runs before or after a job or a step.
type Hook struct {
	Kind    HookKind
	Program string
}

// String returns the hook as a line of slurm.conf.
func (h Hook) String() string { return string(h.Kind) + "=" + h.Program }

// StepHooks returns the hooks that srun sets off even without an allocation. The
// others run only for a job that the controller knows.
func (c Config) StepHooks() []Hook {
	return slices.DeleteFunc(slices.Clone(c.Hooks), func(h Hook) bool {
		return h.Kind == PrologSlurmctld || h.Kind == Epilog || h.Kind == EpilogSlurmctld
	})
}

// PowerSaving says when Slurm suspends idle nodes. It is zero without a SuspendProgram.
type PowerSaving struct {
	// SuspendTime is how long a node may be idle. It is [Unlimited] for never.
	SuspendTime time.Duration
	// PartitionSuspendTimes has the partitions with a time of their own, which
	// replaces SuspendTime. Of a node's partitions, the longest such time counts.
	PartitionSuspendTimes map[string]time.Duration
	// ExcNodes is SuspendExcNodes as Slurm writes it, such as "exe[1-4],gpu[1-8]:2".
	ExcNodes string
	// ExcParts is SuspendExcParts.
	ExcParts []string
	// ExcStates is SuspendExcStates in lower case, such as "drain".
	ExcStates []string
}

// Enabled reports whether Slurm may suspend any node.
func (p PowerSaving) Enabled() bool {
	for _, idle := range p.PartitionSuspendTimes {
		if idle != Unlimited {
			return true
		}
	}
	return p.SuspendTime != Unlimited && p.SuspendTime != 0
}

// A RateLimit is the quota of requests that each account has, except root and
// SlurmUser. The clients of an account that has used it up sleep. It is zero
// without rl_enable.
type RateLimit struct {
	// Bucket is how many requests an account may make at once.
	Bucket int
	// Refill is how many requests it gains in each Period.
	Refill int
	Period time.Duration
}

// Enabled reports whether the controller limits requests.
func (r RateLimit) Enabled() bool { return r != RateLimit{} }

// Config returns the site's settings. If the controller does not answer, it reads
// slurm.conf on the client's host, with the files that it includes. Each call asks anew.
func (c *Client) Config(ctx context.Context) (Config, error) {
	config, err := c.controllerConfig(ctx)
	// A host that was not reached has no file to offer either.
	if err == nil || ctx.Err() != nil || errors.Is(err, fault.ErrNotSent) {
		return config, err
	}
	config, fileErr := c.fileConfig(ctx)
	if fileErr != nil {
		return Config{}, fmt.Errorf("%w; and slurm.conf cannot be read: %w", err, fileErr)
	}
	return config, nil
}

func (c *Client) controllerConfig(ctx context.Context) (Config, error) {
	output, err := c.run(ctx, "scontrol", "show", "config")
	if err != nil {
		return Config{}, err
	}
	settings := report.ShownConfig(output)
	if settings.Get("ClusterName") == "" {
		return Config{}, c.unreadable("scontrol", fault.Errorf(fault.Failed, "it has no ClusterName"))
	}
	var partitions []report.Settings
	if settings.Get("SuspendProgram") != "" {
		output, err := c.run(ctx, "scontrol", "--all", "--oneliner", "show", "partition")
		if err != nil {
			return Config{}, err
		}
		for line := range strings.Lines(output) {
			partitions = append(partitions, report.Pairs(line))
		}
	}
	return newConfig(findVersion(settings.Get("SLURM_VERSION")), settings, partitions), nil
}

func newConfig(version Version, settings report.Settings, partitions []report.Settings) Config {
	config := Config{
		Version:     version,
		SlurmUser:   "root",
		PrivateData: lowerList(settings.Get("PrivateData")),
		PowerSaving: readPowerSaving(settings, partitions),
	}
	// The controller adds the ID, as in slurm(64030).
	if name, _, _ := strings.Cut(settings.Get("SlurmUser"), "("); name != "" {
		config.SlurmUser = name
	}
	for _, kind := range hookKinds {
		for _, program := range settings.All(string(kind)) {
			// srun reads "none" as no program.
			if (kind != SrunProlog && kind != SrunEpilog) || !strings.EqualFold(program, "none") {
				config.Hooks = append(config.Hooks, Hook{Kind: kind, Program: program})
			}
		}
	}
	if slices.Contains(config.PrivateData, "all") {
		config.PrivateData = []string{"accounts", "events", "jobs", "nodes", "partitions", "reservations", "usage", "users"}
	}
	// Older controllers accept the parameter and ignore it.
	if version == (Version{}) || version.AtLeast(23, 2) {
		config.RateLimit = readRateLimit(lowerList(settings.Get("SlurmctldParameters")))
	}
	return config
}

// lowerList returns the comma-separated items in lower case. "none" has no items.
func lowerList(value string) []string {
	if value == "" || strings.EqualFold(value, "none") {
		return nil
	}
	return strings.Split(strings.ToLower(value), ",")
}

func readPowerSaving(settings report.Settings, partitions []report.Settings) PowerSaving {
	if settings.Get("SuspendProgram") == "" {
		return PowerSaving{}
	}
	saving := PowerSaving{
		SuspendTime:           readSuspendTime(settings.Get("SuspendTime")),
		PartitionSuspendTimes: map[string]time.Duration{},
		ExcNodes:              settings.Get("SuspendExcNodes"),
		ExcStates:             lowerList(settings.Get("SuspendExcStates")),
	}
	if names := settings.Get("SuspendExcParts"); names != "" {
		saving.ExcParts = strings.Split(names, ",")
	}
	// In slurm.conf, the partition DEFAULT sets the time of those after it.
	var inherited string
	for _, partition := range partitions {
		name := partition.Get("PartitionName")
		value := partition.Get("SuspendTime")
		if value == "" {
			value = inherited
		}
		if strings.EqualFold(name, "DEFAULT") {
			inherited = value
		} else if value != "" && value != "GLOBAL" {
			saving.PartitionSuspendTimes[name] = readSuspendTime(value)
		}
	}
	return saving
}

// readSuspendTime reads seconds, as in "600" or "600 sec". Slurm has several words
// for never: INFINITE, NONE, -1, and no value.
func readSuspendTime(value string) time.Duration {
	seconds, err := strconv.ParseUint(strings.TrimSuffix(value, " sec"), 10, 31)
	if err != nil {
		return Unlimited
	}
	// Zero suspends a node as soon as Slurm looks, which it does every second or slower.
	return time.Duration(max(seconds, 1)) * time.Second
}

func readRateLimit(parameters []string) RateLimit {
	if !slices.Contains(parameters, "rl_enable") {
		return RateLimit{}
	}
	number := func(key string, unset int) int {
		for _, parameter := range parameters {
			name, value, _ := strings.Cut(parameter, "=")
			if n, err := strconv.Atoi(value); name == key && err == nil && n > 0 {
				return n
			}
		}
		return unset
	}
	return RateLimit{
		Bucket: number("rl_bucket_size", 30),
		Refill: number("rl_refill_rate", 2),
		Period: time.Duration(number("rl_refill_period", 1)) * time.Second,
	}
}
