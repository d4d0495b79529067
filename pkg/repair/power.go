package repair

import (
	"context"
	"maps"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// switchFinder is the type of [provision.Power.Switches].
type switchFinder = func(context.Context, nodeset.Set) (map[string]provision.PowerSwitch, error)

// toleratingMissingBMCs returns a finder that does not refuse a repair for a node with no BMC or no
// credential. Such a node may need no more than a reboot.
func toleratingMissingBMCs(find switchFinder) switchFinder {
	return func(ctx context.Context, nodes nodeset.Set) (map[string]provision.PowerSwitch, error) {
		switches := map[string]provision.PowerSwitch{}
		for node := range nodes.All() {
			if _, err := find(ctx, nodeset.OfValid(node)); err != nil {
				switches[node] = missingSwitch{cause: err}
			}
		}
		others := nodes.Filter(func(node string) bool { return switches[node] == nil })
		if others.IsEmpty() {
			return switches, ctx.Err()
		}
		// Only a search for all of them together refuses two nodes with the same BMC.
		found, err := find(ctx, others)
		maps.Copy(switches, found)
		return switches, err
	}
}

// A missingSwitch stands for a BMC that cannot be used, and says why.
type missingSwitch struct{ cause error }

func (missingSwitch) Via() string                                     { return "" }
func (m missingSwitch) IsOff(context.Context) (bool, error)           { return false, m.cause }
func (m missingSwitch) Cycle(context.Context, *change.Guard) error    { return m.cause }
func (m missingSwitch) SwitchOn(context.Context, *change.Guard) error { return m.cause }
