package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// BMCRestart is the JSON of the restart of a node's BMC.
type BMCRestart struct {
	Node             string         `json:"node"`
	Result           change.Outcome `json:"result"`
	Sent             string         `json:"sent,omitempty"`
	Manager          string         `json:"manager,omitempty"`
	BackAfterSeconds float64        `json:"backAfterSeconds,omitempty"`
	Protocol         bmc.Protocol   `json:"protocol,omitempty"`
	Error            string         `json:"error,omitempty"`
}

func (r BMCRestart) cells(row *render.Row) {
	var backAfter string
	if r.BackAfterSeconds > 0 {
		backAfter = max(time.Second, time.Duration(r.BackAfterSeconds)*time.Second).String()
	}
	row.Cell("NODE", r.Node)
	row.Cell("RESULT", string(r.Result))
	row.Cell("SENT?", r.Sent)
	row.Cell("BACK AFTER?", backAfter)
	row.Cell("+MANAGER", r.Manager)
	row.Cell("+PROTOCOL", string(r.Protocol))
	row.Cell("ERROR?", r.Error)
}

// BMCRestarts is the result of bmc restart.
func BMCRestarts(results fanout.Results[bmc.Restart]) render.Result {
	result := perNode(results, func(r fanout.Result[bmc.Restart]) BMCRestart {
		row := BMCRestart{
			Node:             r.Node,
			Result:           change.OutcomeOf(r.Err),
			Sent:             r.Value.Sent,
			Manager:          r.Value.Manager,
			BackAfterSeconds: r.Value.BackAfter.Round(time.Millisecond).Seconds(),
			Protocol:         r.Value.Protocol,
			Error:            ErrorText(r.Err),
		}
		if row.Sent != "" {
			row.Error = fullErrorText(r.Err)
		}
		return row
	})
	result.Changed = results.Nodes(func(r fanout.Result[bmc.Restart]) bool {
		return r.Value.Sent != "" && change.OutcomeOf(r.Err) != change.Failed
	})
	return result
}

// LogClearing is the JSON of the clearing of a node's hardware log.
type LogClearing struct {
	Node     string         `json:"node"`
	Result   change.Outcome `json:"result"` // or unchanged
	Entries  int            `json:"entries"`
	Cleared  []string       `json:"cleared,omitempty"`
	Kept     []string       `json:"kept,omitempty"`
	File     string         `json:"file,omitempty"`
	Protocol bmc.Protocol   `json:"protocol,omitempty"`
	Error    string         `json:"error,omitempty"`
}

func (c LogClearing) cells(row *render.Row) {
	row.Cell("NODE", c.Node)
	row.Cell("RESULT", string(c.Result))
	row.Cell("CLEARED", strconv.Itoa(c.Entries))
	row.Cell("+LOGS", commas(c.Cleared))
	row.Cell("+PROTOCOL", string(c.Protocol))
	row.Cell("SAVED IN?", c.File)
	row.Cell("NOT CLEARED?", commas(c.Kept))
	row.Cell("ERROR?", c.Error)
}

// LogClearings is the result of bmc clear-log.
func LogClearings(results fanout.Results[bmc.Clearing]) render.Result {
	result := perNode(results, func(r fanout.Result[bmc.Clearing]) LogClearing {
		row := LogClearing{
			Node:     r.Node,
			Result:   change.OutcomeOf(r.Err),
			Entries:  r.Value.Entries,
			Cleared:  r.Value.Cleared,
			Kept:     r.Value.Kept,
			File:     r.Value.File,
			Protocol: r.Value.Protocol,
			Error:    ErrorText(r.Err),
		}
		if r.Err == nil && len(row.Cleared) == 0 {
			row.Result = "unchanged"
		}
		return row
	})
	result.Changed = results.Nodes(func(r fanout.Result[bmc.Clearing]) bool { return len(r.Value.Cleared) > 0 })
	return result
}

// BIOSChange is the JSON of a BIOS setting that was sent to a node, or of a node that was sent none.
type BIOSChange struct {
	Node    string         `json:"node"`
	Result  change.Outcome `json:"result"` // or unchanged
	Name    string         `json:"name,omitempty"`
	Current string         `json:"current"`
	Pending string         `json:"pending"`
	Error   string         `json:"error,omitempty"`
}

func (c BIOSChange) cells(row *render.Row) {
	row.Cell("NODE", c.Node)
	row.Cell("RESULT", string(c.Result))
	row.Cell("SETTING?", c.Name)
	row.Cell("CURRENT?", c.Current)
	row.Cell("PENDING?", c.Pending)
	row.Cell("ERROR?", c.Error)
}

// BIOSChanges is the result of bmc set-bios.
func BIOSChanges(results fanout.Results[[]bmc.BIOSChange]) render.Result {
	result := perPart(results, func(node string, c bmc.BIOSChange, err error) BIOSChange {
		row := BIOSChange{Node: node, Result: change.OutcomeOf(err), Name: c.Name, Current: c.Current, Pending: c.Next, Error: ErrorText(err)}
		if err == nil && c.Name == "" {
			row.Result = "unchanged"
		}
		return row
	})
	result.Changed = results.Nodes(func(r fanout.Result[[]bmc.BIOSChange]) bool { return len(r.Value) > 0 })
	return result
}

// PendingSetting is the JSON of a BIOS setting that waits for a restart of some nodes.
type PendingSetting struct {
	Name    string      `json:"name"`
	Current string      `json:"current"`
	Pending string      `json:"pending"`
	Nodes   nodeset.Set `json:"nodes"`
}

func (p PendingSetting) cells(row *render.Row) {
	row.Cell("SETTING", p.Name)
	row.Cell("CURRENT", p.Current)
	row.Cell("PENDING", p.Pending)
	row.Cell("NODES", p.Nodes.String())
}

// PendingBIOS is the result of bmc bios --pending. Its nodes are those that wait for a restart.
func PendingBIOS(results fanout.Results[[]bmc.BIOSChange], wanted []bmc.Comparison) render.Result {
	type key struct{ node, name string }
	current := map[key]string{}
	for _, r := range results {
		for _, c := range r.Value {
			current[key{r.Node, c.Name}] = c.Current
		}
	}
	rows := []PendingSetting{}
	var waiting nodeset.Builder
	for _, c := range wanted {
		for _, variant := range c.Values {
			waiting.AddSet(variant.Nodes)
			for _, group := range nodeset.GroupBy(variant.Nodes, func(node string) string { return current[key{node, c.Name}] }) {
				rows = append(rows, PendingSetting{Name: c.Name, Current: group.Key, Pending: variant.Value, Nodes: group.Nodes})
			}
		}
	}
	result := list(rows)
	result.Nodes = new(waiting.Set())
	result.Outcomes = results.Errors()
	return result
}
