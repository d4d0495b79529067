package view

import (
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/hostkey"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

// HostKey is the JSON of a public key.
type HostKey struct {
	Type        string `json:"type"`
	Fingerprint string `json:"fingerprint"`
	Key         string `json:"key"`
}

func newHostKey(key sshclient.HostKey) HostKey {
	return HostKey{Type: key.Type, Fingerprint: key.Fingerprint, Key: key.Base64}
}

// HostKeyLine is the JSON of a line of the host key file.
type HostKeyLine struct {
	Node   string   `json:"node,omitempty"`
	Line   int      `json:"line"`
	Marker string   `json:"marker,omitempty"`
	Hosts  []string `json:"hosts"`
	Hashed bool     `json:"hashed"`
	HostKey
}

func newHostKeyLine(node string, line sshclient.KeyLine) HostKeyLine {
	return HostKeyLine{
		Node:    node,
		Line:    line.Number,
		Marker:  line.Marker,
		Hosts:   line.Hosts,
		Hashed:  line.Hosts == nil,
		HostKey: newHostKey(line.HostKey),
	}
}

func (l HostKeyLine) cells(row *render.Row) {
	hosts := commas(l.Hosts)
	if l.Hashed {
		hosts = "(hashed)"
	}
	row.Cell("NODE?", l.Node)
	row.Cell("LINE", strconv.Itoa(l.Line))
	row.Cell("HOSTS", hosts)
	row.Cell("TYPE", l.Type)
	row.Cell("FINGERPRINT", l.Fingerprint)
	row.Cell("MARKER?", l.Marker)
	row.Cell("+KEY", l.Key)
}

// HostKeyLines is the result of hostkey list. For the whole file, results has a single
// entry, whose node is empty.
func HostKeyLines(results fanout.Results[[]sshclient.KeyLine]) render.Result {
	var rows []HostKeyLine
	for _, r := range results {
		for _, line := range r.Value {
			rows = append(rows, newHostKeyLine(r.Node, line))
		}
	}
	result := list(rows)
	wholeFile := results[0].Node == ""
	if !wholeFile {
		nodes := results.Nodes(func(r fanout.Result[[]sshclient.KeyLine]) bool { return len(r.Value) > 0 })
		result.Nodes = &nodes
	}
	return result
}

// HostKeys is the JSON of one node in hostkey scan, verify, refresh and remove.
type HostKeys struct {
	Node   string    `json:"node"`
	Host   string    `json:"host,omitempty"` // its name in the file
	Status string    `json:"status"`
	Signed bool      `json:"signed,omitempty"` // an authority in the file vouches for the keys
	Keys   []HostKey `json:"keys"`
	Error  string    `json:"error,omitempty"`
}

// hostKeysOf has a status that is the effect, the verdict or what went wrong.
func newHostKeys(r fanout.Result[hostkey.Finding]) HostKeys {
	f := r.Value
	keys := f.Shown.Keys
	if f.Effect == hostkey.Removed {
		keys = f.Recorded.Keys
	}
	h := HostKeys{
		Node:   r.Node,
		Host:   f.Name(),
		Signed: f.Verdict == sshclient.KeySigned,
		Keys:   convert(keys, newHostKey),
	}

	// The status is what went wrong, or else what was done, or else what was found.
	class := fault.Of(r.Err)
	switch {
	case class == fault.Failed && f.Verdict != "" && !f.Verdict.Trusted():
		h.Status = string(f.Verdict)
	case class == fault.Unreachable, class == fault.Interrupted:
		h.Status = class.String()
		h.Error = ErrorText(r.Err)
	case r.Err != nil:
		h.Status = "failed"
		h.Error = ErrorText(r.Err)
	case f.Effect != "":
		h.Status = string(f.Effect)
	case f.Verdict != "":
		h.Status = string(sshclient.KeyMatches)
	default:
		h.Status = "ok"
	}
	return h
}

func (h HostKeys) cells(row *render.Row) {
	fingerprints := convert(h.Keys, func(key HostKey) string { return key.Fingerprint })
	detail := h.Error
	if h.Signed && detail == "" {
		detail = "by its certificate"
	}
	row.Cell("NODE", h.Node)
	row.Cell("HOST", h.Host)
	row.Cell("STATUS", h.Status)
	row.Cell("+FINGERPRINTS", commas(fingerprints))
	row.Cell("DETAIL?", detail)
}

// HostKeyFindings is the result of hostkey verify, refresh and remove.
func HostKeyFindings(found hostkey.Findings) render.Result {
	result := perNode(found, newHostKeys)
	result.Changed = found.Nodes(func(r fanout.Result[hostkey.Finding]) bool {
		return r.Err == nil && r.Value.Effect.Writes()
	})
	return result
}

// HostKeyScan is the result of hostkey scan, whose table has a row for each key.
func HostKeyScan(found hostkey.Findings) render.Result {
	result := HostKeyFindings(found)
	result.Table = render.NewTable("NODE", "HOST", "TYPE", "FINGERPRINT", "+KEY", "ERROR?")
	for _, r := range found {
		if r.Err != nil {
			result.Table.Add(r.Node, r.Value.Name(), "", "", "", ErrorText(r.Err))
		}
		for _, key := range r.Value.Shown.Keys {
			result.Table.Add(r.Node, r.Value.Name(), key.Type, key.Fingerprint, key.Base64)
		}
	}
	return result
}
