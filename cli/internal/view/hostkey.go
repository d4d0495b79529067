package view

import (
	"strconv"
	"strings"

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

func hostKeyOf(key sshclient.HostKey) HostKey {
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

// HostKeyLines is the result of hostkey list. Without a set, the one result has no node.
func HostKeyLines(results fanout.Results[[]sshclient.KeyLine]) render.Result {
	var rows []HostKeyLine
	table := render.NewTable("NODE?", "LINE", "HOSTS", "TYPE", "FINGERPRINT", "MARKER?", "+KEY")
	for _, r := range results {
		for _, line := range r.Value {
			row := HostKeyLine{
				Node:    r.Node,
				Line:    line.Number,
				Marker:  line.Marker,
				Hosts:   line.Hosts,
				Hashed:  line.Hosts == nil,
				HostKey: hostKeyOf(line.HostKey),
			}
			hosts := strings.Join(row.Hosts, ",")
			if row.Hashed {
				hosts = "(hashed)"
			}
			rows = append(rows, row)
			table.Add(row.Node, strconv.Itoa(row.Line), hosts, row.Type, row.Fingerprint, row.Marker, row.Key)
		}
	}
	result := render.Result{Value: rows, Table: table}
	if results[0].Node != "" {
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
	Signed bool      `json:"signed,omitempty"` // it is an authority on file that vouches for the keys
	Keys   []HostKey `json:"keys"`
	Error  string    `json:"error,omitempty"`
}

// hostKeysOf has a status that is the effect, the verdict or what went wrong.
func hostKeysOf(r fanout.Result[hostkey.Finding]) HostKeys {
	f := r.Value
	row := HostKeys{Node: r.Node, Host: f.Name(), Signed: f.Verdict == sshclient.KeySigned}
	keys := f.Shown.Keys
	if f.Effect == hostkey.Removed {
		keys = f.Recorded.Keys
	}
	for _, key := range keys {
		row.Keys = append(row.Keys, hostKeyOf(key))
	}
	switch class := fault.Of(r.Err); {
	case class == fault.Failed && f.Verdict != "" && !f.Verdict.Trusted():
		row.Status = string(f.Verdict)
	case class == fault.Unreachable, class == fault.Interrupted:
		row.Status = class.String()
		row.Error = ErrorText(r.Err)
	case r.Err != nil:
		row.Status = "failed"
		row.Error = ErrorText(r.Err)
	case f.Effect != "":
		row.Status = string(f.Effect)
	case f.Verdict != "":
		row.Status = string(sshclient.KeyMatches)
	default:
		row.Status = "ok"
	}
	return row
}

// HostKeyFindings is the result of hostkey verify, refresh and remove.
func HostKeyFindings(found hostkey.Findings) render.Result {
	result := PerNode(found, func(r fanout.Result[hostkey.Finding]) (HostKeys, []string) {
		row := hostKeysOf(r)
		var fingerprints []string
		for _, key := range row.Keys {
			fingerprints = append(fingerprints, key.Fingerprint)
		}
		detail := row.Error
		if row.Signed && detail == "" {
			detail = "by its certificate"
		}
		return row, []string{row.Node, row.Host, row.Status, strings.Join(fingerprints, ","), detail}
	}, "NODE", "HOST", "STATUS", "+FINGERPRINTS", "DETAIL?")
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
