package view

import (
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// Secret is the JSON of a secret. It has a target, a credential or neither.
type Secret struct {
	Kind       string `json:"kind"` // age or sops
	Source     string `json:"source"`
	Credential string `json:"credential,omitempty"`
	Target     string `json:"target,omitempty"`
	Mode       string `json:"mode,omitempty"`
	Owner      string `json:"owner,omitempty"`
	Group      string `json:"group,omitempty"`
	Nodes      string `json:"nodes,omitempty"`
	Status     string `json:"status,omitempty"` // of a check: found, decrypted or failed
	Error      string `json:"error,omitempty"`
}

func newSecret(s cluster.Secret) Secret {
	row := Secret{
		Kind:       "sops",
		Source:     s.Source.String(),
		Credential: s.Credential,
		Target:     s.Target,
		Owner:      s.Owner,
		Group:      s.Group,
		Nodes:      s.Nodes,
	}
	if s.Source.File != "" {
		row.Kind = "age"
	}
	if s.Target != "" {
		row.Mode = fmt.Sprintf("%04o", s.Mode)
	}
	return row
}

// usedFor returns the credential or the file on the nodes that the secret is for.
func (s Secret) usedFor() string {
	if s.Credential != "" {
		return "credentials." + s.Credential
	}
	return s.Target
}

// Secrets is the result of secrets list.
func Secrets(all []cluster.Secret) render.Result {
	rows := convert(all, newSecret)
	table := render.TableOf(rows, func(s Secret, row *render.Row) {
		row.Cell("KIND", s.Kind)
		row.Cell("SOURCE", s.Source)
		row.Cell("TARGET", s.usedFor())
		row.Cell("MODE?", s.Mode)
		row.Cell("OWNER?", s.Owner)
		row.Cell("GROUP?", s.Group)
		row.Cell("NODES?", s.Nodes)
	})
	return render.Result{Value: rows, Table: table}
}

// SecretChecks is the result of secrets check. The table has no column for errors,
// because the command's own error gives each reason once.
func SecretChecks(checks []cluster.SecretCheck, decrypted bool) render.Result {
	rows := convert(checks, func(check cluster.SecretCheck) Secret {
		s := newSecret(check.Secret)
		switch {
		case check.Err != nil:
			s.Status = "failed"
			s.Error = ErrorText(check.Err)
		case decrypted:
			s.Status = "decrypted"
		default:
			s.Status = "found"
		}
		return s
	})
	table := render.TableOf(rows, func(s Secret, row *render.Row) {
		row.Cell("STATUS", s.Status)
		row.Cell("KIND", s.Kind)
		row.Cell("SOURCE", s.Source)
		row.Cell("TARGET", s.usedFor())
	})
	return render.Result{Value: rows, Table: table}
}

// Placement is the JSON of one secret on one node.
type Placement struct {
	Node   string `json:"node"`
	Target string `json:"target"` // empty if the node failed before its first secret
	Result string `json:"result"` // changed, unchanged or failed
	Error  string `json:"error,omitempty"`
}

func newPlacement(node string, p secrets.Placement) Placement {
	placement := Placement{Node: node, Target: p.Path, Error: ChangeErrorText(p.Err)}
	switch {
	case p.Err != nil:
		placement.Result = "failed"
	case p.Changed:
		placement.Result = "changed"
	default:
		placement.Result = "unchanged"
	}
	return placement
}

func (p Placement) cells(row *render.Row) {
	row.Cell("NODE", p.Node)
	row.Cell("TARGET", p.Target)
	row.Cell("RESULT", p.Result)
	row.Cell("ERROR?", p.Error)
}

// Placements is the result of secrets push. A node that gets no secret is left out.
func Placements(results cluster.Placements) render.Result {
	var rows []Placement
	for _, r := range results {
		if r.Value == nil && r.Err != nil {
			rows = append(rows, newPlacement(r.Node, secrets.Placement{Err: r.Err}))
		}
		for _, p := range r.Value {
			rows = append(rows, newPlacement(r.Node, p))
		}
	}
	type nodeResult = fanout.Result[[]secrets.Placement]
	listed := results.Nodes(func(r nodeResult) bool { return r.Err != nil || len(r.Value) > 0 })
	result := list(rows)
	result.Nodes = &listed
	result.Outcomes = results.Errors()
	result.Changed = results.Nodes(func(r nodeResult) bool {
		return slices.ContainsFunc(r.Value, func(p secrets.Placement) bool { return p.Changed })
	})
	return result
}
