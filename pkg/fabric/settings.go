package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Setting is a value that an adapter will have after its next boot, as
// mlxconfig prints it: True(1), IB(1), 8.
type Setting struct{ Device, Name, Value string }

var (
	settingName  = regexp.MustCompile(`^[A-Za-z]\w*(\[\d+(\.\.\d+)?\])?$`)
	settingValue = regexp.MustCompile(`^\w[\w.:-]*$`)
	settingLine  = regexp.MustCompile(`(?m)^(?:\*|RO)?[ \t]+([A-Z][A-Z0-9_]*(?:\[\d+\])?)[ \t]+(\S+)[ \t]*$`)
)

// Settings returns the settings with these names, or all of them.
func (a *Adapters) Settings(ctx context.Context, nodes nodeset.Set, names ...string) (fanout.Results[[]Setting], error) {
	if err := checkNames(names...); err != nil {
		return nil, err
	}
	return onNodes(ctx, a, nodes, "mlxconfig", func(ctx context.Context, node string) ([]Setting, error) {
		return a.settings(ctx, node, names...)
	})
}

func checkNames(names ...string) error {
	if i := slices.IndexFunc(names, func(name string) bool { return !settingName.MatchString(name) }); i >= 0 {
		return fault.Errorf(fault.Usage, "%q is not the name of a setting, such as SRIOV_EN", names[i])
	}
	return nil
}

func (a *Adapters) settings(ctx context.Context, node string, names ...string) ([]Setting, error) {
	argv := []string{"mlxconfig", "query"}
	for _, name := range names {
		argv = append(argv, strings.ToUpper(name))
	}
	query := transport.Command{Argv: argv}
	settings, err := onDevices(ctx, a, node, query, func(device, text string) (settings []Setting) {
		for _, m := range settingLine.FindAllStringSubmatch(text, -1) {
			settings = append(settings, Setting{device, m[1], m[2]})
		}
		return settings
	})
	if err == nil && settings == nil {
		err = errors.New("mlxconfig printed no setting")
	}
	return settings, err
}

// PlanSet plans to store a setting in the adapters' firmware, where it takes effect
// at the next boot. The result is what was read back.
func (a *Adapters) PlanSet(ctx context.Context, g change.Gate, nodes nodeset.Set, name, value string) (*change.Plan[fanout.Results[[]Setting]], error) {
	if err := cmp.Or(a.check(), checkNames(name)); err != nil {
		return nil, err
	} else if !settingValue.MatchString(value) {
		return nil, fault.Errorf(fault.Usage, "%q is not the value of a setting, such as 1, True or ETH", value)
	}
	name = strings.ToUpper(name)
	argv := []string{"mlxconfig", "-y", "set", name + "=" + value}
	text := transport.Quote(argv...) + ", on every adapter, Ethernet ones too"
	if a.Device != "" {
		text = transport.Quote(argv...) + ", on " + a.Device
	}
	set := func(ctx context.Context, node string) ([]Setting, error) {
		// A write to the firmware that is cut short can leave its configuration damaged.
		write := transport.Command{Argv: argv, RunToEnd: true}
		stored, err := onDevices(ctx, a, node, write, func(device, text string) []string {
			if complaint.MatchString(text) || !strings.Contains(text, "Done!") {
				return nil
			}
			return []string{device}
		})
		if errors.Is(err, fault.ErrTimeout) && !errors.Is(err, fault.ErrNotSent) {
			err = fault.Mark(err, fault.ErrOutcomeUnknown)
		}
		if err != nil && stored != nil {
			return nil, fmt.Errorf("it was set only on %s: %w", strings.Join(stored, ", "), err)
		} else if err != nil {
			return nil, err
		}
		settings, err := a.settings(ctx, node, name)
		if err != nil { // its marks are about the query, and would pass for the change's
			err = fault.Mark(fault.Wrap(fault.Of(err), fmt.Errorf("it was set, but cannot be read back: %s", err.Error())), fault.ErrOutcomeUnknown)
		}
		return settings, err
	}
	type results = fanout.Results[[]Setting]
	request := change.Request{Verb: "set " + name + " in the adapters of", Nodes: nodes}
	return change.Prepare(ctx, g, request, func(_ context.Context, nodes nodeset.Set) (change.Work[results], error) {
		return change.Work[results]{
			Actions: []change.Action{{Nodes: nodes, Via: a.Via, Text: text}},
			Notes:   []string{"the setting takes effect when a node next boots"},
			Do:      func(ctx context.Context) (results, error) { return onNodes(ctx, a, nodes, "mlxconfig set", set) },
		}, nil
	})
}
