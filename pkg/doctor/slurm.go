package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// slurmSettings reports each setting of the site's Slurm that changes what clusterctl
// does. It asks nothing if the login to the role has failed, or if Slurm's programs are missing.
func (k checker) slurmSettings(ctx context.Context, runHooks bool, earlier Report) Report {
	client, err := k.cluster.Slurm()
	if err != nil {
		return nil
	}
	role := client.Options().Target.Name
	for _, check := range earlier {
		isPrerequisite := check.Role == role && (check.Name == "login" || check.Name == "slurm.role")
		if isPrerequisite && check.Status == Failed {
			return nil
		}
	}

	report := slurmSite{client: client, runHooks: runHooks}.checks(ctx)
	for i := range report {
		report[i].Role = role
	}
	return report
}

// A slurmSite makes the checks of one Slurm's settings.
type slurmSite struct {
	client *slurm.Client
	// runHooks is slurm.runHooks.
	runHooks bool
	config   slurm.Config
}

func (s slurmSite) checks(ctx context.Context) Report {
	var err error
	s.config, err = s.client.Config(ctx)
	if err != nil {
		return Report{unanswered("Slurm", err)}
	}
	version := passed("Slurm", "version %v", s.config.Version)
	if s.config.File != "" {
		detail := fmt.Sprintf("the controller did not give its settings, so they are from %s", s.config.File)
		version = warned("Slurm", detail, "see whether it is up: scontrol ping")
	}
	report := slices.Concat(Report{version}, s.hooks(ctx), s.powerSaving(), s.rateLimit())
	if s.config.File != "" {
		return append(report, s.uncheckedPrivacy()...)
	}
	return slices.Concat(report, s.privacy(ctx), s.names(ctx))
}

// unanswered returns the check for a question that Slurm did not answer.
func unanswered(name string, err error) Check {
	check := warned(name, err.Error(), "see whether the controller is up: scontrol ping")
	if fault.Of(err) == fault.Interrupted {
		check.Status = Failed
		check.Fix = "run doctor again"
		check.class = fault.Interrupted
	}
	return check
}

// hooks says whether the site's hooks keep exec and copy from going through Slurm.
func (s slurmSite) hooks(ctx context.Context) Report {
	const name = "Slurm hooks"
	hooks, err := s.client.StepHooks(ctx)
	switch {
	case err != nil:
		return Report{unanswered(name, err)}
	case len(hooks) > 0 && s.runHooks:
		detail := fmt.Sprintf("exec or copy via Slurm sets off %v, since slurm.runHooks is true", hooks)
		const fix = "make sure that they pass without a job: Slurm drains each node whose Prolog fails"
		return Report{warned(name, detail, fix)}
	case len(hooks) > 0:
		detail := fmt.Sprintf("exec or copy via Slurm is refused, since it would set off %v", hooks)
		return Report{warned(name, detail, "use ssh, or set slurm.runHooks to true if they are safe without a job")}
	case len(s.config.Hooks) > 0:
		return Report{passed(name, "%v: only jobs set that off, and exec or copy via Slurm does not", s.config.Hooks)}
	}
	return nil
}

const (
	privacyCheck = "Slurm private data"
	privacyFix   = "set sudo: true on the role, or use a Slurm operator's account"
)

func (s slurmSite) privateData() string {
	return "PrivateData=" + strings.Join(s.config.PrivateData, ",")
}

// uncheckedPrivacy stands in for privacy while the controller cannot say who is an operator.
func (s slurmSite) uncheckedPrivacy() Report {
	if len(s.config.PrivateData) == 0 {
		return nil
	}
	detail := s.privateData() + ": an account that is no Slurm operator sees only part of the cluster"
	return Report{warned(privacyCheck, detail, privacyFix)}
}

// privacy says what PrivateData hides from the role's account.
func (s slurmSite) privacy(ctx context.Context) Report {
	if len(s.config.PrivateData) == 0 {
		return nil
	}
	operator, err := s.client.IsOperator(ctx, s.config)
	if err != nil {
		return Report{unanswered(privacyCheck, err)}
	}
	if operator {
		return Report{passed(privacyCheck, "%s hides nothing from this account, which is an operator", s.privateData())}
	}
	effect := "listings show only what is this account's own"
	if slices.ContainsFunc(s.config.PrivateData, blindsJobCheck) {
		effect = "this account cannot rule out jobs, so the job check refuses every node"
	}
	return Report{warned(privacyCheck, s.privateData()+": "+effect, privacyFix)}
}

// blindsJobCheck reports whether the job check needs to see this kind of PrivateData.
func blindsJobCheck(kind string) bool {
	return kind == "jobs" || kind == "nodes" || kind == "partitions"
}

func (s slurmSite) powerSaving() Report {
	const name = "Slurm power saving"
	saving := s.config.PowerSaving
	if !saving.Enabled() {
		return nil
	}
	shortest := saving.SuspendTime
	for _, idle := range saving.PartitionSuspendTimes {
		shortest = min(shortest, idle)
	}
	setting := fmt.Sprintf("SuspendTime suspends nodes that are idle or drained for %v", shortest)
	if s.config.Version.AtLeast(23, 2) {
		return Report{passed(name, "%s; a rolling run adds its nodes to SuspendExcNodes meanwhile", setting)}
	}
	detail := setting + "; before Slurm 23.02 a rolling run refuses nodes that are not exempt"
	return Report{warned(name, detail, "put the nodes into SuspendExcNodes for the time of a run")}
}

func (s slurmSite) rateLimit() Report {
	limit := s.config.RateLimit
	if !limit.Enabled() {
		return nil
	}
	const format = "rl_enable gives an account %d requests, and then %d every %v; " +
		"a rolling run polls more slowly than that"
	return Report{passed("Slurm rate limit", format, limit.Bucket, limit.Refill, limit.Period)}
}

// names reports the nodes that Slurm has under another name or address than their machines.
func (s slurmSite) names(ctx context.Context) Report {
	const name = "Slurm node names"
	hosts, err := s.client.NodeHosts(ctx)
	if errors.Is(err, slurm.ErrPrivate) {
		return nil // the check of private data says so
	}
	if err != nil {
		return Report{unanswered(name, err)}
	}
	var nodes, machines, addressed []string
	for _, host := range hosts {
		switch {
		case host.Renamed():
			nodes = append(nodes, host.Node)
			machines = append(machines, host.Hostname)
		case host.Address != host.Hostname:
			addressed = append(addressed, host.Node)
		}
	}

	var report Report
	if len(nodes) > 0 {
		detail := fmt.Sprintf("NodeHostname puts %s on %s. The job check matches these names, "+
			"but drains, rolling runs and commands via Slurm need Slurm's",
			folded(nodes), folded(machines))
		report = append(report, warned(name, detail, "name these nodes in the inventory as Slurm does"))
	}
	if len(addressed) > 0 {
		report = append(report, passed(name, "NodeAddr is set for %s; the job check matches it too", folded(addressed)))
	}
	return report
}

// folded returns names as a node set, or as a list if no set can hold them.
func folded(names []string) string {
	set, err := nodeset.Of(names...)
	if err != nil {
		return strings.Join(names, ",")
	}
	return set.String()
}
