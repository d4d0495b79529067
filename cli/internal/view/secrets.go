package view

import (
	"cmp"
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

func secretOf(s cluster.Secret) Secret {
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

func (s Secret) use() string {
	if s.Credential != "" {
		return "credentials." + s.Credential
	}
	return s.Target
}

// Secrets is the result of secrets list.
func Secrets(all []cluster.Secret) render.Result {
	rows := make([]Secret, len(all))
	table := render.NewTable("KIND", "SOURCE", "TARGET", "MODE?", "OWNER?", "GROUP?", "NODES?")
	for i, secret := range all {
		s := secretOf(secret)
		rows[i] = s
		table.Add(s.Kind, s.Source, s.use(), s.Mode, s.Owner, s.Group, s.Nodes)
	}
	return render.Result{Value: rows, Table: table}
}

// SecretChecks is the result of secrets check. The table leaves the reasons to the
// command's error, which gives each once.
func SecretChecks(checks []cluster.SecretCheck, decrypted bool) render.Result {
	rows := make([]Secret, len(checks))
	table := render.NewTable("STATUS", "KIND", "SOURCE", "TARGET")
	for i, check := range checks {
		s := secretOf(check.Secret)
		switch s.Error = ErrorText(check.Err); {
		case check.Err != nil:
			s.Status = "failed"
		case decrypted:
			s.Status = "decrypted"
		default:
			s.Status = "found"
		}
		rows[i] = s
		table.Add(s.Status, s.Kind, s.Source, s.use())
	}
	return render.Result{Value: rows, Table: table}
}

// Placement is the JSON of one secret on one node.
type Placement struct {
	Node   string `json:"node"`
	Target string `json:"target"` // empty for a node that was never started on
	Result string `json:"result"` // changed, unchanged or failed
	Error  string `json:"error,omitempty"`
}

// Placements is the result of secrets push.
func Placements(results cluster.Placements) render.Result {
	rows := []Placement{}
	table := render.NewTable("NODE", "TARGET", "RESULT", "ERROR?")
	for _, r := range results {
		placed := r.Value
		if placed == nil && r.Err != nil {
			placed = []secrets.Placement{{Err: r.Err}}
		}
		for _, p := range placed {
			row := Placement{Node: r.Node, Target: p.Path, Error: ChangeErrorText(p.Err)}
			if p.Err != nil {
				row.Result = "failed"
			} else if p.Changed {
				row.Result = "changed"
			}
			row.Result = cmp.Or(row.Result, "unchanged")
			rows = append(rows, row)
			table.Add(row.Node, row.Target, row.Result, row.Error)
		}
	}
	type result = fanout.Result[[]secrets.Placement]
	nodes := results.Nodes(func(r result) bool { return r.Err != nil || len(r.Value) > 0 })
	changed := results.Nodes(func(r result) bool {
		return slices.ContainsFunc(r.Value, func(p secrets.Placement) bool { return p.Changed })
	})
	return render.Result{Value: rows, Table: table, Nodes: &nodes, Outcomes: results.Errors(), Changed: changed}
}
