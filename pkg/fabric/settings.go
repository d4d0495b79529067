package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Setting is a value that an adapter will have after its next boot.
type Setting struct {
	Device string
	Name   string
	Value  string // as mlxconfig prints it: True(1), IB(1), 8
	// ReadOnly says that the firmware lets nobody change the value.
	ReadOnly bool
}

var (
	settingName  = lazy.Regexp(`^[A-Za-z]\w*(\[\d+(\.\.\d+)?\])?$`)
	settingValue = lazy.Regexp(`^\w[\w.:-]*$`)
	// settingLine matches a row of a query. Before the name, * marks a changed value, and RO one that is read-only.
	settingLine = lazy.Regexp(`(?m)^[ \t*]*?(RO)?[ \t*]*[ \t]([A-Za-z]\w*(?:\[\d+\])?)[ \t]+(\S+)[ \t]*$`)
)

// spelling returns the name of a setting as the tools know it, since they match case. Their names
// are in capitals, but for the word x86. A name in mixed case is taken to be meant as it is.
func spelling(name string) string {
	if name == strings.ToLower(name) {
		name = strings.ToUpper(name)
	}
	return strings.ReplaceAll(name, "_X86", "_x86")
}

// parseSettings reads what a query printed for one adapter.
func parseSettings(output deviceOutput) []Setting {
	var settings []Setting
	for _, m := range settingLine().FindAllStringSubmatch(output.text, -1) {
		settings = append(settings, Setting{Device: output.device, Name: m[2], Value: m[3], ReadOnly: m[1] != ""})
	}
	return settings
}

// Settings returns the settings with these names, or all of them.
func (a *Adapters) Settings(ctx context.Context, nodes nodeset.Set, names ...string) (fanout.Results[[]Setting], error) {
	if err := checkNames(names...); err != nil {
		return nil, err
	}
	return onNodes(ctx, a, nodes, "mlxconfig", func(ctx context.Context, node string) ([]Setting, error) {
		return a.readSettings(ctx, node, names...)
	})
}

func checkNames(names ...string) error {
	for _, name := range names {
		if !settingName().MatchString(name) {
			return fault.Errorf(fault.Usage, "%q is not the name of a setting, such as SRIOV_EN", name)
		}
	}
	return nil
}

func (a *Adapters) readSettings(ctx context.Context, node string, names ...string) ([]Setting, error) {
	argv := []string{"mlxconfig", "query"}
	for _, name := range names {
		argv = append(argv, spelling(name))
	}
	outputs, err := a.runOnDevices(ctx, node, transport.Command{Argv: argv})
	var settings []Setting
	for _, output := range outputs {
		settings = append(settings, parseSettings(output)...)
	}
	if err == nil && settings == nil {
		return nil, errors.New("mlxconfig printed no setting")
	}
	return settings, err
}

// PlanSet plans to store a setting in the adapters' firmware, where it takes effect
// at the next boot. The result is what was read back.
func (a *Adapters) PlanSet(
	ctx context.Context, g change.Gate, nodes nodeset.Set, name, value string,
) (*change.Plan[fanout.Results[[]Setting]], error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	if err := checkNames(name); err != nil {
		return nil, err
	}
	if !settingValue().MatchString(value) {
		return nil, fault.Errorf(fault.Usage, "%q is not the value of a setting, such as 1, True or ETH", value)
	}
	name = spelling(name)
	argv := []string{"mlxconfig", "-y", "set", name + "=" + value}
	devices := cmp.Or(a.Device, "every adapter, Ethernet ones too")
	text := transport.Quote(argv...) + ", on " + devices

	setOnNode := func(ctx context.Context, node string) ([]Setting, error) {
		if err := a.writeSetting(ctx, node, argv); err != nil {
			return nil, err
		}
		return a.readBack(ctx, node, name)
	}
	type results = fanout.Results[[]Setting]
	request := change.Request{Verb: "set " + name + " in the adapters of", Nodes: nodes}
	return change.Prepare(ctx, g, request, func(_ context.Context, nodes nodeset.Set) (change.Work[results], error) {
		return change.Work[results]{
			Actions: []change.Action{{Nodes: nodes, Via: a.Via, Text: text}},
			Notes:   []string{"the setting takes effect when a node next boots", "a node without mlxconfig runs mstconfig"},
			Do: func(ctx context.Context) (results, error) {
				return onNodes(ctx, a, nodes, "mlxconfig set", setOnNode)
			},
		}, nil
	})
}

// writeSetting runs "mlxconfig set" on one node. Its error names the adapters that were
// changed all the same.
func (a *Adapters) writeSetting(ctx context.Context, node string, argv []string) error {
	// A write to the firmware that is cut short can leave its configuration damaged.
	outputs, err := a.runOnDevices(ctx, node, transport.Command{Argv: argv, RunToEnd: true})
	if err == nil {
		return nil
	}
	if errors.Is(err, fault.ErrTimeout) && !errors.Is(err, fault.ErrNotSent) {
		err = fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	var changed []string
	for _, output := range outputs {
		if strings.Contains(output.text, "Done!") && !complaint().MatchString(output.text) {
			changed = append(changed, output.device)
		}
	}
	if len(changed) > 0 {
		return fmt.Errorf("it was set only on %s: %w", strings.Join(changed, ", "), err)
	}
	return err
}

// readBack reads a setting that has just been written.
func (a *Adapters) readBack(ctx context.Context, node, name string) ([]Setting, error) {
	settings, err := a.readSettings(ctx, node, name)
	if err == nil {
		return settings, nil
	}
	// The error is quoted and not wrapped. A mark such as "not sent" is about the query,
	// and would pass for one about the change.
	err = fault.Errorf(fault.Of(err), "it was set, but cannot be read back: %s", err.Error())
	return settings, fault.Mark(err, fault.ErrOutcomeUnknown)
}
