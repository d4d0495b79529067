// Package doctor checks whether this machine, and the site's infrastructure hosts,
// have what the configuration calls for, and says how to mend what they lack. It
// changes nothing, and decrypts nothing.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	quiet.Note = nil // what there is to say becomes a check
	c, err := cluster.Open(ctx, quiet)
	if err != nil && len(summary.Files) == 0 { // that there is no configuration does not stop Open
		return configurationProblems(err)
	}
	if err != nil {
		return configurationProblems(cmp.Or(invalid, err))
	}
	defer c.Close()
	e := examination{cluster: c, options: o}
	request := config.Request{Paths: o.Cluster.Paths, Context: o.Cluster.Context, Set: o.Cluster.Set, Getenv: e.getenv}
	site, err := stalled.Do(ctx, func() (*config.Resolved, error) {
		_, site, err := request.Resolve(ctx, cache.Dir{}, new(config.Problems)) // Open has found none
		return site, err
	})
	if err != nil {
		return configurationProblems(err)
	}
	e.needs = needsOf(site)

	var report Report
	switch {
	case c.RequireSite() != nil:
		report = Report{failed("configuration", "none found; only exec, copy, login, hostkey and node select work", "run: clusterctl config init")}
	case invalid != nil:
		report = configurationProblems(invalid)
	default:
		report = Report{passed("configuration", "context %s, %d nodes, from %s", cmp.Or(c.Context(), "none"), c.Nodes().Len(), places(summary.Files))}
	}
	for _, note := range summary.Notes {
		detail, fix, _ := strings.Cut(note, "; ")
		report = append(report, warned("configuration", detail, fix))
	}
	ssh, needsProgram := e.transports()
	report = slices.Concat(report, Report{stateDirectory(c.StateDir()), e.agent(ctx)}, ssh, e.tunnels(), e.pdus())

	needs := map[string][]requirement{}
	if needsProgram {
		needs[config.LocalRole] = []requirement{{Kind: needProgram, Name: site.SSH.Binary, Setting: "ssh.binary"}}
	}
	for _, need := range e.needs {
		if look := localChecks[need.Kind]; look != nil {
			report = append(report, look(e, ctx, need))
		} else {
			needs[need.Role] = append(needs[need.Role], need)
		}
	}
	report = slices.Concat(report, e.bmcs(ctx), e.roles(ctx, needs))
	return append(report, e.slurmSettings(ctx, site.Slurm.RunHooks, report)...)
}

// An examination is one run, on a configuration that could be opened.
type examination struct {
	cluster *cluster.Cluster
	options Options
	needs   []requirement
}

func (e examination) getenv(name string) string { return transport.Getenv(e.options.Cluster.Env, name) }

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
