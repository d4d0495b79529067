package command

import (
	"context"
	"net/netip"
	"regexp"
	"time"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/status"
)

type statusResults = fanout.Results[*status.Node]

type nodeStatus struct {
	setArgument
	accountFlags
	Sudo     bool       `help:"Run the checks through sudo; some need root"`
	NoChecks bool       `help:"Leave out the checks of node check"`
	Map      bool       `help:"Draw the racks, with a cell for each node"`
	Watch    watchPause `help:"Keep it current, and list the changes; --watch D pauses that long between readings (default: 10s)"`
	Timeout  timeout    `placeholder:"D" help:"Wait at most this long for each answer (default: 10s, and 30s for the checks)"`
}

func (*nodeStatus) Help() string {
	return `Asks Slurm, the BMC, ssh, the node's checks, the fabric, the boot service and the DHCP log
at once, and names the most likely cause. A source that fails leaves a ? and the rest stands.
-o wide adds the last jobs, BMC log entries and changes from the audit log.

Exits 1 unless every node is known to be healthy. The others are then @last:failed.`
}

func (*nodeStatus) Examples() string {
	return `clusterctl node status @compute
# With the evidence
clusterctl node status exe13 -o wide
# The racks; add --watch to keep them current
clusterctl node status @compute --map`
}

func (c *nodeStatus) Read(ctx context.Context, s *session) (render.Result, error) {
	if c.Map && !s.format.ForPeople() {
		return render.Result{}, usagef("--map draws for people, so it does not go with -o %s", s.Output)
	}
	if c.takesScreen() {
		return c.watch(ctx, s)
	}
	site, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	results, err := status.Read(ctx, site, nodes, c.options(s))
	if results == nil {
		return render.Result{}, err
	}
	return c.resultOf(site)(results), err
}

func (c *nodeStatus) takesScreen() bool { return c.Watch > 0 }

func (c *nodeStatus) options(s *session) status.Options {
	printsAllData := !s.format.ForPeople() && !s.format.NeedsNodes() && !s.format.NeedsMetrics() && !s.format.NeedsTable()
	return status.Options{
		Access:   c.access(c.Sudo),
		Timeout:  time.Duration(c.Timeout),
		Jobs:     (s.format.Wide() && !c.Map) || printsAllData,
		NoChecks: c.NoChecks,
	}
}

// resultOf returns the function that shows results as the table or as the map.
func (c *nodeStatus) resultOf(site *cluster.Cluster) func(statusResults) render.Result {
	if !c.Map {
		return view.NodeStatuses
	}
	racks := site.Racks()
	return func(results statusResults) render.Result { return view.NodeMap(results, racks) }
}

// A watchPause is the value of --watch, which may be left out.
type watchPause time.Duration

const defaultWatchPause = watchPause(10 * time.Second)

// IsBool tells Kong that the flag needs no value.
func (watchPause) IsBool() bool { return true }

// likePause matches a word that is meant as a duration, even if its unit is missing or wrong.
var likePause = regexp.MustCompile(`^[0-9.]+([a-zµ]+[0-9.]*)*$`)

// Decode takes the value after an equals sign, or the next word unless that may be the nodes.
func (p *watchPause) Decode(ctx *kong.DecodeContext) error {
	*p = defaultWatchPause
	next := ctx.Scan.Peek()
	word := next.String()
	_, addressErr := netip.ParseAddr(word)
	isPause := likePause.MatchString(word) && addressErr != nil
	if next.Type != kong.FlagValueToken && !isPause {
		return nil
	}
	ctx.Scan.Pop()
	pause, err := parsePeriod(word)
	*p = watchPause(pause)
	return err
}
