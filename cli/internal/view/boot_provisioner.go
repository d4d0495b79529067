package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// ArmedNode is the JSON of whether the site's provisioner has armed a node.
type ArmedNode struct {
	Node  string `json:"node"`
	Armed bool   `json:"armed"`
}

func (n ArmedNode) cells(row *render.Row) {
	row.Cell("NODE", n.Node)
	row.Cell("ARMED", yesOrNo(n.Armed))
}

// ArmedNodes is the result of boot status at a site with a provisioner.
func ArmedNodes(results fanout.Results[provision.BootState]) render.Result {
	return perNode(results, func(r fanout.Result[provision.BootState]) ArmedNode {
		return ArmedNode{Node: r.Node, Armed: r.Value.IsArmed()}
	})
}

// ProvisionerChange is the JSON of arming or disarming a node through the site's provisioner.
type ProvisionerChange struct {
	Node   string         `json:"node"`
	Result change.Outcome `json:"result"`
	Image  string         `json:"image,omitempty"`
	Error  string         `json:"error,omitempty"`
}

func (c ProvisionerChange) cells(row *render.Row) {
	row.Cell("NODE", c.Node)
	row.Cell("RESULT", string(c.Result))
	row.Cell("IMAGE?", c.Image)
	row.Cell("ERROR?", c.Error)
}

// ProvisionerChanges is the result of boot set and boot unset at a site with a provisioner.
func ProvisionerChanges(results fanout.Results[string]) render.Result {
	result := perNode(results, func(r fanout.Result[string]) ProvisionerChange {
		return ProvisionerChange{Node: r.Node, Result: change.OutcomeOf(r.Err), Image: r.Value, Error: ErrorText(r.Err)}
	})
	result.Changed = results.Nodes(func(r fanout.Result[string]) bool { return r.Err == nil })
	return result
}
