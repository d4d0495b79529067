package slurm

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Drain is a building block for a plan of the caller's own. Unlike [Client.PlanDrain]
// it passes no gate and reads nothing, so give it only names that [Client.Nodes]
// returned, and after an error read the nodes back.
func (c *Client) Drain(ctx context.Context, nodes nodeset.Set, reason string) error {
	if err := checkText("reason", reason, "|"); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	return c.set(ctx, nodes, draining(reason))
}

// Resume is to [Client.PlanResume] what [Client.Drain] is to [Client.PlanDrain].
func (c *Client) Resume(ctx context.Context, nodes nodeset.Set) error {
	return c.set(ctx, nodes, resuming)
}

// Undrain ends a drain and nothing else. Unlike [Client.Resume] it leaves a node down, and does
// not call off a reboot or a power-down that is pending.
func (c *Client) Undrain(ctx context.Context, nodes nodeset.Set) error {
	return c.set(ctx, nodes, nodeUpdate{"State=UNDRAIN"})
}

// RebootPending reports whether Slurm will reboot the node once it is idle, or is rebooting it.
func (s State) RebootPending() bool { return s.Has(RebootRequested) || s.Has(RebootIssued) }

// PowerDownPending reports whether Slurm will power the node down once it is idle, or is doing so.
func (s State) PowerDownPending() bool { return s.Has("power_down") || s.Has(PoweringDown) }

// SetComment replaces [Node.Comment], and like [Client.Drain] passes no gate. A node's
// state and reason stay as they are, with the reason's user and time.
func (c *Client) SetComment(ctx context.Context, nodes nodeset.Set, comment string) error {
	return c.set(ctx, nodes, nodeUpdate{"Comment=" + comment})
}

func (c *Client) set(ctx context.Context, nodes nodeset.Set, settings nodeUpdate) error {
	if all := nodes.Filter(func(name string) bool { return strings.EqualFold(name, "all") }); !all.IsEmpty() {
		return fault.Mark(fault.Errorf(fault.Usage, "refused: Slurm reads %v as every node", all), fault.ErrNotSent)
	}
	var calls []call
	for _, part := range split(nodes) {
		calls = append(calls, settings.of(part))
	}
	return c.sendAll(ctx, calls)
}

// SlurmdStarts returns when the slurmd that last registered for each node was started,
// by that node's clock. Nodes for which none has are left out. After a quick reboot this
// is the only sign that slurmd is back, since the controller never saw it go.
func (c *Client) SlurmdStarts(ctx context.Context, nodes nodeset.Set) (map[string]time.Time, error) {
	starts := map[string]time.Time{}
	marker := report.NewMarker()
	// No reason or comment can forge this, for want of the marker.
	row := regexp.MustCompile(`(?m)^NodeName=(\S+) .*? SlurmdStartTime=(\d{1,18})` + regexp.QuoteMeta(marker))
	for _, part := range split(nodes) {
		output, err := c.call(ctx, call{
			argv:       []string{"scontrol", "--all", "--oneliner", "show", "node", part.Hostlist()},
			timeSuffix: marker,
		})
		if err != nil {
			return nil, err
		}
		for _, match := range row.FindAllStringSubmatch(output, -1) {
			seconds, _ := strconv.ParseInt(match[2], 10, 64) // the pattern allows no other
			starts[match[1]] = time.Unix(seconds, 0)
		}
	}
	return starts, nil
}
