package command

import (
	"context"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
)

type bmcRestartItself struct {
	bmcSet
	Wait        bool   `help:"Return only when the BMC has been away and answers again"`
	WaitTimeout period `placeholder:"D" help:"Wait at most this long (default: 10m)"`
}

func (*bmcRestartItself) Help() string {
	return `The node is sent nothing, so it may have jobs. A BMC that serves several nodes is restarted once.`
}

func (*bmcRestartItself) Examples() string { return "clusterctl bmc restart exe7 --wait" }

func (c *bmcRestartItself) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := c.targets(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := t.PlanRestart(ctx, t.site.Gate(), t.nodes, bmc.RestartRequest{
		Wait:        c.Wait || c.WaitTimeout > 0,
		WaitTimeout: time.Duration(c.WaitTimeout),
	})
	return planned(plan, err, view.BMCRestarts)
}

type bmcClearLog struct{ bmcSet }

func (*bmcClearLog) Help() string {
	return `Each BMC's entries are saved as JSON under bmc-logs, in team.dir or else in the state directory.
If they cannot all be read and saved, that BMC keeps them. Audit logs are never cleared.`
}

func (*bmcClearLog) Examples() string { return "clusterctl bmc clear-log exe13" }

func (c *bmcClearLog) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := c.targets(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := t.PlanClearLog(ctx, t.site.Gate(), t.nodes, t.site.SavedLogs())
	return planned(plan, err, view.LogClearings)
}

type bmcSetBIOS struct {
	setArgument
	More      []string `arg:"" optional:"" name:"name=value" help:"Further settings for --attribute"`
	Attribute []string `sep:"none" placeholder:"NAME=VALUE" help:"A setting and its value; more may follow"`
	Like      string   `placeholder:"NODE" help:"Copy that node's settings, without passwords and what identifies a machine"`
}

func (*bmcSetBIOS) Help() string {
	return `Each BMC is read first, in a dry run too, and is sent only what differs. No node is restarted: the settings
wait for its next start, and bmc bios --pending shows them.`
}

func (*bmcSetBIOS) Examples() string {
	return `clusterctl bmc set-bios 'exe[1-4]' --attribute SMT=Enabled NumaNodesPerSocket=2
clusterctl bmc set-bios exe13 --like exe1 --dry-run`
}

func (c *bmcSetBIOS) Plan(ctx context.Context, s *session) (pending, error) {
	if (len(c.Attribute) == 0) == (c.Like == "") {
		return pending{}, usagef("give either --attribute NAME=VALUE or --like NODE")
	}
	if err := c.sortArguments(); err != nil {
		return pending{}, err
	}
	var request bmc.BIOSRequest
	for _, word := range c.Attribute {
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue {
			return pending{}, usagef("--attribute %q has no value; write NAME=VALUE", word)
		}
		request.Attributes = append(request.Attributes, bmc.Setting{Name: strings.TrimSpace(name), Value: value})
	}
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	if c.Like != "" {
		model, err := t.site.SelectHosts(ctx, c.Like)
		if err != nil {
			return pending{}, withSelectionHint(err)
		}
		if model.Len() != 1 {
			return pending{}, usagef("--like %q is %d hosts; name one", c.Like, model.Len())
		}
		request.Like = model.String()
	}
	plan, err := t.PlanBIOS(ctx, t.site.Gate(), t.nodes, request)
	return planned(plan, err, func(results fanout.Results[[]bmc.BIOSChange]) render.Result {
		result := view.BIOSChanges(results)
		if !result.Changed.IsEmpty() && s.format.ForPeople() {
			s.note("the settings wait for the next start of %v; nothing was restarted", result.Changed)
		}
		return result
	})
}

// sortArguments tells the further values of --attribute from the nodes, in whatever order they come.
// A set of nodes has an equals sign only after an @.
func (c *bmcSetBIOS) sortArguments() error {
	if c.NodeSet == nil {
		return nil
	}
	words := append([]string{*c.NodeSet}, c.More...)
	c.NodeSet = nil
	for _, word := range words {
		name, _, hasValue := strings.Cut(word, "=")
		switch {
		case hasValue && !strings.Contains(name, "@") && c.Like == "":
			c.Attribute = append(c.Attribute, word)
		case c.NodeSet == nil:
			c.NodeSet = &word
		default:
			return usagef("%q is a second set of nodes; join sets with a comma, and quote a value that has spaces", word)
		}
	}
	return nil
}

// readPending is bmc bios --pending.
func (c *bmcBIOS) readPending(ctx context.Context, s *session, t bmcTargets, pattern bmc.NamePattern) (render.Result, error) {
	results := t.PendingBIOS(ctx, t.nodes)
	nextValues := make(fanout.Results[[]bmc.Setting], len(results))
	for i, r := range results {
		nextValues[i] = fanout.Result[[]bmc.Setting]{Node: r.Node, Err: r.Err}
		for _, change := range r.Value {
			nextValues[i].Value = append(nextValues[i].Value, bmc.Setting{Name: change.Name, Value: change.Next})
		}
	}
	comparisons := pattern.Filter(bmc.Compare(nextValues))
	if c.Diff {
		return c.show(s, nextValues, comparisons, "SETTING", "PENDING"), results.Err()
	}
	noteFailures(s, results, view.ErrorText)
	if answered := len(results) - results.Failed().Len(); len(comparisons) == 0 && answered > 0 && s.format.ForPeople() {
		s.note("nothing waits for a restart on %s", view.Count(answered, "host"))
	}
	return view.PendingBIOS(results, comparisons), results.Err()
}
