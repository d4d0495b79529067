// Package doctor checks whether this machine, and the site's infrastructure hosts,
// have what the configuration calls for, and says how to mend what they lack. It
// changes nothing, and decrypts nothing.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Options say what to check.
type Options struct {
	// Cluster is as for [cluster.Open]. A configuration that cannot be opened is a
	// finding like any other.
	Cluster cluster.Options
	// Remote also logs in to all roles, at once and once each, and reads the settings of Slurm.
	Remote bool
}

// Run makes the checks.
func Run(ctx context.Context, o Options) Report {
	summary, invalid := cluster.Validate(ctx, o.Cluster)
	quiet := o.Cluster
	quiet.Note = nil // the notes of the summary become checks instead
	c, err := cluster.Open(ctx, quiet)
	if err != nil {
		// Validate finds more problems than Open. But without files it only says that there are
		// none, which is not why Open has failed.
		if invalid != nil && len(summary.Files) > 0 {
			err = invalid
		}
		return configurationProblems(err)
	}
	defer c.Close()

	k := checker{cluster: c, options: o}
	site, err := k.resolveSite(ctx)
	if err != nil {
		return configurationProblems(err)
	}
	k.needs = needsOf(site)

	report := k.configuration(summary.Files, invalid)
	for _, note := range summary.Notes {
		detail, fix, _ := strings.Cut(note, "; ")
		report = append(report, warned("configuration", detail, fix))
	}
	return append(report, k.machines(ctx, site)...)
}

// A checker makes the checks of one run, on a configuration that could be opened.
type checker struct {
	cluster *cluster.Cluster
	options Options
	// needs are all that the configuration calls for, here and on the roles.
	needs []requirement
}

// resolveSite reads the site's settings, which a Cluster does not hand out.
func (k checker) resolveSite(ctx context.Context) (*config.Resolved, error) {
	o := k.options.Cluster
	request := config.Request{Paths: o.Paths, Context: o.Context, Set: o.Set, Getenv: k.getenv}
	return stalled.Do(ctx, func() (*config.Resolved, error) {
		_, site, err := request.Resolve(ctx, cache.Dir{}, new(config.Problems)) // Open has found no problems
		return site, err
	})
}

// configuration reports on the configuration's files. invalid is the error of their validation.
func (k checker) configuration(files []string, invalid error) Report {
	const name = "configuration"
	c := k.cluster
	if c.RequireSite() != nil {
		const detail = "none found; only exec, copy, login, hostkey and node select work"
		return Report{failed(name, detail, "run: clusterctl config init")}
	}
	if invalid != nil {
		return configurationProblems(invalid)
	}
	contextName := cmp.Or(c.Context(), "none")
	return Report{passed(name, "context %s, %d nodes, from %s", contextName, c.Nodes().Len(), directoriesOf(files))}
}

// machines checks this machine, and then the roles. A check of a new subject is added here.
func (k checker) machines(ctx context.Context, site *config.Resolved) Report {
	transports, usesOpenSSH := k.transports()
	report := Report{stateDirectory(k.cluster.StateDir())}
	report = append(report, k.team(ctx)...)
	report = append(report, k.agent(ctx))
	report = append(report, transports...)
	report = append(report, k.tunnels()...)
	report = append(report, k.pdus()...)

	// toProbe has the needs that a shell looks for, by role.
	toProbe := map[string][]requirement{}
	if usesOpenSSH {
		toProbe[config.LocalRole] = []requirement{{Kind: needProgram, Name: site.SSH.Binary, Setting: "ssh.binary"}}
	}
	for _, need := range k.needs {
		if check, isLocal := localChecks[need.Kind]; isLocal {
			report = append(report, check(k, ctx, need))
		} else {
			toProbe[need.Role] = append(toProbe[need.Role], need)
		}
	}

	report = append(report, k.bmcs(ctx)...)
	report = append(report, k.localPrograms(ctx, toProbe[config.LocalRole])...)
	if k.options.Remote {
		report = append(report, k.roles(ctx, toProbe)...)
		report = append(report, k.slurmSettings(ctx, site.Slurm.RunHooks, report)...)
	}
	return report
}

func (k checker) getenv(name string) string { return transport.Getenv(k.options.Cluster.Env, name) }

// configurationProblems returns a failed check for each of the errors that are joined in err.
func configurationProblems(err error) Report {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if joined, ok := inner.(interface{ Unwrap() []error }); ok {
			var report Report
			for _, problem := range joined.Unwrap() {
				report = append(report, configurationProblems(problem)...)
			}
			return report
		}
	}
	return Report{failed("configuration", err.Error(), "correct that, then run: clusterctl config validate")}
}
