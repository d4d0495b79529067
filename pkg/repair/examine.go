package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/provision"
)

// ErrChecksNeedRoot marks the error of a node that is left alone, since a check needs root.
var ErrChecksNeedRoot = errors.New("a check needs root")

// The sources of the findings that come from no check.
const (
	sourceSSH   = "ssh"
	sourceBMC   = "bmc"
	sourceSlurm = "slurm"
)

// noAnswer starts the evidence of a node or a BMC that is silent.
const noAnswer = "no answer: "

// maxEvidence is as long as the evidence of a check may be.
const maxEvidence = 400

// An examination is what the checks, the BMC and Slurm say of a node at one time.
type examination struct {
	findings []check.Finding
	// isSilent says that the node does not answer, and isOff that its BMC has it off as well.
	isSilent bool
	isOff    bool
	// accessErr is why a node that may well be in order cannot be checked with this account.
	accessErr error
	// bmcErr is why the BMC cannot be asked.
	bmcErr          error
	hasCriticalPart bool
	// armed says how the BMC's boot override arms the node, and is empty if it does not.
	armed string
	// overrideErr is why an override that the node may have is not known.
	overrideErr error
}

// An examiner reads nodes, and changes nothing.
type examiner struct {
	checker *check.Client
	request check.Request
	// named are the checks that the operator has named.
	named []string
	bmcs  *bmc.Client
}

// examine asks the nodes and their BMCs at the same time. Its error is about the request, or an interrupt.
func (x examiner) examine(
	ctx context.Context,
	polled map[string]provision.SchedulerNode,
	nodes nodeset.Set,
) (map[string]examination, error) {
	var checkups fanout.Results[bmc.Checkup]
	var asking sync.WaitGroup
	asking.Go(func() { checkups = x.bmcs.Checkups(ctx, nodes, nil) })
	reports, err := x.checker.Run(ctx, nodes, x.request)
	asking.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if reports == nil {
		return nil, err
	}
	if err := x.addAbsentChecks(ctx, reports); err != nil {
		return nil, err
	}

	examinations := make(map[string]examination, nodes.Len())
	for _, report := range reports {
		examinations[report.Node] = examinationOf(report, polled[report.Node])
	}
	for _, checkup := range checkups {
		e := examinations[checkup.Node]
		e.addCheckup(checkup)
		examinations[checkup.Node] = e
	}
	return examinations, nil
}

// addAbsentChecks makes a named check unknown on a node for which it is set, and on which it has found
// nothing to check. An adapter that has vanished from the bus looks like a node that never had one.
func (x examiner) addAbsentChecks(ctx context.Context, reports fanout.Results[check.Report]) error {
	checks, err := x.checker.Select(x.request)
	if err != nil {
		return err
	}
	for _, c := range checks {
		if c.Nodes == nil || !slices.Contains(x.named, c.Name) {
			continue
		}
		setFor, err := c.Nodes(ctx)
		absent := check.Finding{Check: c.Name, Severity: check.Unknown, Evidence: "it is set for this node, and finds nothing to check"}
		if err != nil {
			absent.Evidence = oneLine("the nodes that it is for are not known: " + err.Error())
		}
		for i, report := range reports {
			mustApply := err != nil || setFor.Contains(report.Node)
			if mustApply && len(report.Value.Of(c.Name).Findings) == 0 {
				reports[i].Value.Findings = append(report.Value.Findings, absent)
			}
		}
	}
	return ctx.Err()
}

func examinationOf(report fanout.Result[check.Report], polled provision.SchedulerNode) examination {
	var e examination
	switch {
	case isSilence(report.Err):
		e.isSilent = true
		e.add(sourceSSH, check.Failed, check.PowerCycle, noAnswer+report.Err.Error())
		return e
	case report.Err != nil:
		e.accessErr = fmt.Errorf("it cannot be checked: %w", report.Err)
		return e
	}
	e.findings = report.Value.Findings
	if i := slices.IndexFunc(e.findings, func(f check.Finding) bool { return f.NeedsRoot }); i >= 0 {
		e.accessErr = fault.Mark(fmt.Errorf("the check %s needs root", e.findings[i].Check), ErrChecksNeedRoot)
	}
	if !polled.Responding && len(e.findings) > 0 {
		e.add(sourceSlurm, check.Failed, check.Reboot, "its slurmd does not report in good order")
	}
	return e
}

// isSilence reports whether an error says that the node does not answer. A refused login and a wrong
// host key are answers. A name that does not resolve, or a jump host that is down, says nothing about the node.
func isSilence(err error) bool {
	_, isUnresolved := errors.AsType[*net.DNSError](err)
	isAnswer := errors.Is(err, fault.ErrAuth) || errors.Is(err, fault.ErrTrust)
	return fault.Of(err) == fault.Unreachable && !isAnswer && !isUnresolved && !errors.Is(err, sshclient.ErrJumpHost)
}

func (e *examination) addCheckup(checkup fanout.Result[bmc.Checkup]) {
	e.bmcErr = checkup.Err
	hasNoBMC := fault.Of(checkup.Err) == fault.Usage
	switch {
	case checkup.Err != nil && e.isSilent:
		e.add(sourceBMC, check.Failed, check.Inspect, noAnswer+checkup.Err.Error())
	case checkup.Err != nil && !hasNoBMC && len(e.findings) > 0:
		e.add(sourceBMC, check.Warning, check.Nothing, noAnswer+checkup.Err.Error())
	}

	e.armed = armedByOverride(checkup.Node, checkup.Value.Boot)
	if err := cmp.Or(checkup.Err, checkup.Value.BootErr); !hasNoBMC && !errors.Is(err, errors.ErrUnsupported) {
		e.overrideErr = err
	}

	power := checkup.Value.Power.State
	e.isOff = e.isSilent && (power == bmc.Off || power == bmc.PoweringOff)
	for _, problem := range checkup.Value.Health.Problems {
		if problem.Severity == bmc.Critical {
			e.hasCriticalPart = true
			e.add(sourceBMC, check.Failed, check.Inspect, problem.Component+": "+problem.Text)
		}
	}
}

func (e *examination) add(source string, severity check.Severity, remedy check.Remedy, evidence string) {
	e.findings = append(e.findings, check.Finding{Check: source, Severity: severity, Remedy: remedy, Evidence: oneLine(evidence)})
}

// oneLine bounds a text that a node or a BMC may have chosen.
func oneLine(text string) string {
	return fault.Excerpt(strings.Join(strings.Fields(text), " "), maxEvidence)
}
