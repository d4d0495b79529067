package provision

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Provisioner is a [Booter] that calls the site's own commands, such as those of Warewulf, xCAT,
// confluent or Cobbler. It needs no boot addresses. It makes one change at a time, since such tools
// may rewrite one file for all nodes.
type Provisioner struct {
	Runner transport.Runner
	Target transport.Target
	// Timeout bounds each read, and the wait for a change, which is never killed. Zero is 10 minutes.
	Timeout  time.Duration
	Commands BootCommands
	// StaysArmed says that an installation does not disarm its node. A reinstall then does.
	StaysArmed bool
	// Paths gives each node's $IMAGE. It may be nil.
	Paths BootPaths

	changing sync.Mutex
}

// BootCommands are the commands of a [Provisioner].
type BootCommands struct {
	// Arm has the nodes installed at their next start from the network. It must restart no node.
	Arm Template
	// Disarm takes that back.
	Disarm Template
	// Status prints the nodes that are armed, and must only read. It may be empty.
	Status Template
}

// The settings of a Provisioner, as its errors name them.
const (
	armSetting    = "services.boot.arm"
	disarmSetting = "services.boot.disarm"
	statusSetting = "services.boot.status"
)

func (p *Provisioner) host() BootHost {
	return BootHost{Runner: p.Runner, Target: p.Target, Timeout: p.Timeout}
}

// Arm prepares to call the arm command. If there is a status command, the work fails each node that
// the status does not name afterwards, since some tools exit 0 although they have changed nothing.
func (p *Provisioner) Arm(ctx context.Context, nodes nodeset.Set, file BootFile) (Step, error) {
	if err := p.checkCommand(ctx, p.Commands.Arm, ToArm, armSetting, nodes); err != nil {
		return Step{}, err
	}
	images, err := p.images(ctx, nodes, file)
	if err != nil {
		return Step{}, err
	}
	disarm, err := p.Disarm(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	step := Step{Undo: disarm.All, Remedy: p.DisarmCommand}
	for _, group := range groupByFile(nodes, images) {
		step.Actions = append(step.Actions, p.Commands.Arm.action(group.Nodes, group.Key.Path, p.host().via()))
	}
	step.All = func(ctx context.Context, nodes []*Node) error {
		var calls []call
		for _, group := range groupByFile(Names(nodes), images) {
			calls = append(calls, p.Commands.Arm.calls(group.Nodes, group.Key.Path)...)
		}
		for _, n := range nodes {
			n.Report(images[n.Name].Path)
		}
		p.change(ctx, nodes, calls, true)
		return nil
	}

	armed, err := p.armed(ctx, nodes)
	switch {
	case errors.Is(err, ErrNoBootStatus):
		step.Unchecked = []string{"whether the nodes are armed now, after the command, or still after they boot: " + err.Error()}
	case err != nil:
		return Step{}, err
	case !armed.IsEmpty():
		step.Notes = []string{fmt.Sprintf("%v: armed already", armed)}
	}
	return step, nil
}

// Disarm prepares to call the disarm command. If there is a status command, the work fails each node
// that the status still names afterwards.
func (p *Provisioner) Disarm(ctx context.Context, nodes nodeset.Set) (Step, error) {
	if err := p.checkCommand(ctx, p.Commands.Disarm, ToChange, disarmSetting, nodes); err != nil {
		return Step{}, err
	}
	return Step{
		Actions: []change.Action{p.Commands.Disarm.action(nodes, "", p.host().via())},
		All: func(ctx context.Context, nodes []*Node) error {
			p.change(ctx, nodes, p.Commands.Disarm.calls(Names(nodes), ""), false)
			return nil
		},
	}, nil
}

// KeepsLinks returns StaysArmed.
func (p *Provisioner) KeepsLinks() bool { return p.StaysArmed }

// DisarmCommand returns the clusterctl command that calls the disarm command.
func (p *Provisioner) DisarmCommand(nodes nodeset.Set) string { return commandFor("boot unset", nodes) }

// checkCommand refuses a command that could not be called for the nodes.
func (p *Provisioner) checkCommand(ctx context.Context, t Template, use TemplateUse, setting string, nodes nodeset.Set) error {
	if err := t.Check(use); err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	if err := checkNamesAsArguments(nodes); err != nil {
		return err
	}
	return findProgram(ctx, p.host(), t[0], setting)
}

// images returns the $IMAGE of each node. It is empty if the arm command has no such placeholder.
func (p *Provisioner) images(ctx context.Context, nodes nodeset.Set, request BootFile) (map[string]BootFile, error) {
	takesImage := p.Commands.Arm.has(imagePlaceholder)
	switch {
	case request.Persistent:
		return nil, fault.Errorf(fault.Usage, "services.boot has no persistent links: the provisioner decides how long a node is armed")
	case request.Path != "" && !takesImage:
		return nil, fault.Errorf(fault.Usage, "%s has no $IMAGE, so the boot path %q would not be used", armSetting, request.Path)
	case !takesImage:
		return nil, nil
	}
	files, err := bootFiles(ctx, nodes, request, p.Paths)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		if file.Err == nil {
			files[i].Err = checkImage(file.Value)
		}
	}
	return valuesByNode(files), refuseFailed(files)
}

func checkImage(image BootFile) error {
	switch {
	case image.Persistent:
		return fault.Errorf(fault.Usage, "its boot path is static, which needs services.pxesrv; take static out of its rule")
	case strings.HasPrefix(image.Path, "-"), strings.ContainsFunc(image.Path, unicode.IsControl):
		return fault.Errorf(fault.Usage, "the image %q starts with a hyphen or holds a control character", image.Path)
	}
	return nil
}

// change makes the calls, reads the state back, and fails each node for which either goes wrong.
func (p *Provisioner) change(ctx context.Context, nodes []*Node, calls []call, wantArmed bool) {
	errs := p.send(ctx, calls)
	sent := Names(nodes).Filter(func(node string) bool { return errs[node] == nil })
	armed, statusErr := p.armed(ctx, sent)
	for _, n := range nodes {
		switch {
		case errs[n.Name] != nil:
			n.Fail(errs[n.Name])
		case errors.Is(statusErr, ErrNoBootStatus):
			// The exit code is all that can be known.
		case statusErr != nil:
			err := fault.Errorf(fault.Of(statusErr), "the command exited 0, but its effect cannot be read: %w", quoteError(statusErr))
			n.Fail(fault.Mark(err, fault.ErrOutcomeUnknown))
		case wantArmed && !armed.Contains(n.Name):
			n.Fail(fault.Errorf(fault.Failed, "%s exited 0, but %s does not name the node as armed", armSetting, statusSetting))
		case !wantArmed && armed.Contains(n.Name):
			n.Fail(fault.Errorf(fault.Failed, "%s exited 0, but %s still names the node as armed", disarmSetting, statusSetting))
		}
	}
}

// send makes the calls in turn, and returns the error of each node that has one. After an interrupt,
// or a call that got no answer, the other calls are not made.
func (p *Provisioner) send(ctx context.Context, calls []call) map[string]error {
	p.changing.Lock()
	defer p.changing.Unlock()
	errs := map[string]error{}
	var heldBack error
	for _, c := range calls {
		if ctx.Err() != nil {
			heldBack = fault.Mark(ctx.Err(), fault.ErrNotSent)
		}
		err := heldBack
		if heldBack == nil {
			err = p.sendOne(ctx, c)
		}
		if heldBack == nil && fault.Delivery(err) != nil {
			heldBack = fault.Mark(fault.Errorf(fault.Of(err), "an earlier call has failed: %w", quoteError(err)), fault.ErrNotSent)
		}
		for node := range c.nodes.All() {
			errs[node] = err
		}
	}
	return errs
}

// sendOne makes a call. An interrupt does not end it at once, because an undo must not overtake it.
func (p *Provisioner) sendOne(ctx context.Context, c call) error {
	ctx, cancel := finishing(ctx)
	defer cancel()
	_, err := p.host().remote().Output(ctx, c.argv[0], transport.Command{Argv: c.argv, RunToEnd: true})
	return err
}

// provisionerWork is the work of a plan that arms or disarms nodes. Each result is the node's image,
// or empty.
type provisionerWork = change.Work[fanout.Results[string]]

// PlanSet plans to arm the nodes, as [Provisioner.Arm] does. Each result is the node's $IMAGE, or empty.
func (p *Provisioner) PlanSet(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
	file BootFile,
) (*change.Plan[fanout.Results[string]], error) {
	request := change.Request{Verb: "arm", Nodes: nodes}
	return change.Prepare(ctx, gate, request, func(ctx context.Context, nodes nodeset.Set) (provisionerWork, error) {
		step, err := p.Arm(ctx, nodes, file)
		return workOfStep(step, nodes), err
	})
}

// PlanUnset plans to disarm the nodes, as [Provisioner.Disarm] does. The values of the results are empty.
func (p *Provisioner) PlanUnset(ctx context.Context, gate change.Gate, nodes nodeset.Set) (*change.Plan[fanout.Results[string]], error) {
	request := change.Request{Verb: "disarm", Nodes: nodes}
	return change.Prepare(ctx, gate, request, func(ctx context.Context, nodes nodeset.Set) (provisionerWork, error) {
		step, err := p.Disarm(ctx, nodes)
		if !p.hasStatus() {
			step.Unchecked = []string{"whether the nodes are armed, before or after the command: " + ErrNoBootStatus.Error()}
		}
		return workOfStep(step, nodes), err
	})
}

// workOfStep returns the work that calls [Step.All] once. Its results are what the step has reported.
func workOfStep(step Step, set nodeset.Set) provisionerWork {
	do := func(ctx context.Context) (fanout.Results[string], error) {
		var nodes []*Node
		for name := range set.All() {
			nodes = append(nodes, &Node{Name: name})
		}
		err := step.All(ctx, nodes)
		results := make(fanout.Results[string], len(nodes))
		for i, n := range nodes {
			n.Fail(err)
			results[i] = fanout.Result[string]{Node: n.Name, Value: n.detail, Err: n.err}
		}
		return results, results.Err()
	}
	return provisionerWork{Actions: step.Actions, Notes: step.Notes, Unchecked: step.Unchecked, Do: do}
}
