package view

import (
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/provision"
)

// DHCPHost is the JSON of a declaration.
type DHCPHost struct {
	Node        string   `json:"node"` // empty if it belongs to none
	Declaration string   `json:"declaration"`
	Addresses   []string `json:"addresses"` // or names that the server resolves
	MACs        []string `json:"macs"`
	ClientID    string   `json:"clientId,omitempty"`
	GUID        string   `json:"guid,omitempty"`
	BootFiles   []string `json:"bootFiles"`
	NextServers []string `json:"nextServers"`
	Ignored     bool     `json:"ignored"`
	File        string   `json:"file"`
	Line        int      `json:"line"`
}

func newDHCPHost(host provision.DHCPHost) DHCPHost {
	d := host.Declaration
	h := DHCPHost{
		Node:        host.Node,
		Declaration: d.Name,
		ClientID:    d.ClientID.String(),
		BootFiles:   d.BootFiles,
		NextServers: d.NextServers,
		Ignored:     d.Ignored,
		File:        d.File,
		Line:        d.Line,
	}
	for _, address := range d.Addresses {
		h.Addresses = append(h.Addresses, address.String())
	}
	h.Addresses = append(h.Addresses, d.AddressNames...)
	for _, mac := range d.MACs {
		h.MACs = append(h.MACs, mac.String())
	}
	if guid, ok := d.GUID(); ok {
		h.GUID = fmt.Sprintf("0x%016x", guid)
	}
	return h
}

func (h DHCPHost) cells(row *render.Row) {
	row.Cell("NODE", h.Node)
	row.Cell("DECLARATION", h.Declaration)
	row.Cell("ADDRESS", commas(h.Addresses))
	row.Cell("MAC", commas(h.MACs))
	row.Cell("GUID?", h.GUID)
	row.Cell("BOOT FILE", strings.Join(h.BootFiles, " or "))
	row.Cell("NOTE?", textIf(h.Ignored, "ignored"))
	row.Cell("+NEXT SERVER", strings.Join(h.NextServers, " or "))
	row.Cell("+CLIENT ID?", h.ClientID)
	row.Cell("+WHERE", fmt.Sprintf("%s:%d", h.File, h.Line))
}

// DHCPHosts is the result of dhcp hosts.
func DHCPHosts(hosts []provision.DHCPHost) render.Result {
	result := list(convert(hosts, newDHCPHost))
	// A declaration that belongs to no node has an empty name, which OfValid leaves out.
	names := convert(hosts, func(h provision.DHCPHost) string { return h.Node })
	result.Nodes = new(nodeset.OfValid(names...))
	return result
}

// DHCPFinding is the JSON of something that dhcp check found.
type DHCPFinding struct {
	Problem provision.DHCPProblem `json:"problem"`
	Nodes   nodeset.Set           `json:"nodes"`
	Detail  string                `json:"detail"`
}

func (f DHCPFinding) cells(row *render.Row) {
	row.Cell("PROBLEM", string(f.Problem))
	row.Cell("NODES", f.Nodes.String())
	row.Cell("DETAIL", f.Detail)
}

// DHCPFindings is the result of dhcp check.
func DHCPFindings(findings provision.DHCPFindings, declarations int) render.Result {
	rows := make([]DHCPFinding, len(findings))
	for i, f := range findings {
		rows[i] = DHCPFinding{Problem: f.Problem, Nodes: f.Nodes, Detail: f.Text}
	}
	result := list(rows)
	result.Nodes = unionOf(rows, func(f DHCPFinding) nodeset.Set { return f.Nodes })
	if len(rows) == 0 {
		result.Table = nil
		result.Text = func(p *render.Printer) {
			if p.CSV {
				p.Table(list(rows).Table)
			}
			p.Line("No problem in " + Count(declarations, "declaration"))
		}
	}
	return result
}

// DHCPFiles is the JSON of the DHCP server's configuration.
type DHCPFiles struct {
	Format provision.DHCPFormat `json:"format"`
	Files  []DHCPFile           `json:"files"`
}

// DHCPFile is the JSON of one of its files.
type DHCPFile struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// DHCPConfig is the result of dhcp config. If there are several files, each gets a
// heading, which is a comment in the syntax of every DHCP server.
func DHCPConfig(config *provision.DHCPConfig) render.Result {
	value := DHCPFiles{Format: config.Format, Files: make([]DHCPFile, len(config.Files))}
	for i, file := range config.Files {
		value.Files[i] = DHCPFile(file)
	}
	return render.Result{
		Value: value,
		Text: func(p *render.Printer) {
			for _, file := range config.Files {
				if len(config.Files) > 1 {
					p.Line("# ==> " + file.Path + " <==")
				}
				p.Copy("", strings.NewReader(file.Text))
			}
		},
	}
}
