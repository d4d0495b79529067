package view

import (
	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
)

// PasswordChange is the JSON of which password a node's BMC has.
type PasswordChange struct {
	Node       string            `json:"node"`
	Password   bmc.PasswordState `json:"password"`
	Credential string            `json:"credential,omitempty"`
	Changed    bool              `json:"changed"`
	SharedWith string            `json:"sharedWith,omitempty"`
	Protocol   bmc.Protocol      `json:"protocol,omitempty"`
	Error      string            `json:"error,omitempty"`
}

func newPasswordChange(r fanout.Result[bmc.PasswordChange]) PasswordChange {
	return PasswordChange{
		Node:       r.Node,
		Password:   r.Value.Has,
		Credential: r.Value.Credential,
		Changed:    r.Value.Changed,
		SharedWith: r.Value.SharedWith,
		Protocol:   r.Value.Protocol,
		Error:      ChangeErrorText(r.Err),
	}
}

func (p PasswordChange) cells(row *render.Row) {
	var result string
	switch {
	case p.Changed:
		result = "changed"
	case p.Error == "":
		result = "unchanged"
	}
	row.Cell("NODE", p.Node)
	row.Cell("PASSWORD", string(p.Password))
	row.Cell("CREDENTIAL", p.Credential)
	row.Cell("RESULT", result)
	row.Cell("SHARED WITH?", p.SharedWith)
	row.Cell("+PROTOCOL", string(p.Protocol))
	row.Cell("ERROR?", p.Error)
}

// PasswordChanges is the result of bmc set-password.
func PasswordChanges(results fanout.Results[bmc.PasswordChange]) render.Result {
	result := perNode(results, newPasswordChange)
	result.Changed = results.Nodes(func(r fanout.Result[bmc.PasswordChange]) bool { return r.Value.Changed })
	return result
}
