package view

import (
	"errors"
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Transfer is the JSON of a copy for one node.
type Transfer struct {
	Node    string `json:"node"`
	Result  string `json:"result"` // changed, unchanged or failed
	Files   int    `json:"files"`
	Changed int    `json:"changed"`
	Bytes   int64  `json:"bytes"`
	Error   string `json:"error,omitempty"`
	// Changes are there only in a dry run.
	Changes []FileChange `json:"changes,omitempty"`
}

func newTransfer(r fanout.Result[transport.Transfer]) Transfer {
	if r.Err != nil {
		t := Transfer{Node: r.Node, Result: "failed", Error: ChangeErrorText(r.Err)}
		if _, linked := errors.AsType[*transport.HardLinkError](r.Err); linked {
			t.Error += "; --in-place writes into it, for all its names"
		}
		return t
	}
	t := Transfer{
		Node:    r.Node,
		Result:  "unchanged",
		Files:   r.Value.Files,
		Changed: r.Value.Changed,
		Bytes:   r.Value.Bytes,
		Changes: convert(r.Value.Changes, func(c transport.Change) FileChange { return FileChange(c) }),
	}
	if t.Changed > 0 {
		t.Result = "changed"
	}
	return t
}

func (t Transfer) cells(row *render.Row) {
	counted := t.Result != "failed"
	row.Cell("NODE", t.Node)
	row.Cell("RESULT", t.Result)
	row.Cell("FILES", textIf(counted, strconv.Itoa(t.Files)))
	row.Cell("BYTES", textIf(counted, strconv.FormatInt(t.Bytes, 10)))
	row.Cell("ERROR?", t.Error)
}

// Transfers is the result of copy.
func Transfers(results fanout.Results[transport.Transfer]) render.Result {
	result := perNode(results, newTransfer)
	result.Changed = results.Nodes(func(r fanout.Result[transport.Transfer]) bool {
		return r.Err == nil && r.Value.Changed > 0
	})
	return result
}
