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
}

// Transfers is the result of copy.
func Transfers(results fanout.Results[transport.Transfer]) render.Result {
	changed := func(r fanout.Result[transport.Transfer]) bool { return r.Err == nil && r.Value.Changed > 0 }
	result := PerNode(results, func(r fanout.Result[transport.Transfer]) (Transfer, []string) {
		if r.Err != nil {
			row := Transfer{Node: r.Node, Result: "failed", Error: ChangeErrorText(r.Err)}
			if _, linked := errors.AsType[*transport.HardLinkError](r.Err); linked {
				row.Error += "; --in-place writes into it, for all its names"
			}
			return row, []string{row.Node, row.Result, "", "", row.Error}
		}
		row := Transfer{
			Node:    r.Node,
			Result:  "unchanged",
			Files:   r.Value.Files,
			Changed: r.Value.Changed,
			Bytes:   r.Value.Bytes,
		}
		if changed(r) {
			row.Result = "changed"
		}
		return row, []string{row.Node, row.Result, strconv.Itoa(row.Files), strconv.FormatInt(row.Bytes, 10)}
	}, "NODE", "RESULT", "FILES", "BYTES", "ERROR?")
	result.Changed = results.Nodes(changed)
	return result
}
