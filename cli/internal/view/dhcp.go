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

func dhcpHostOf(node string, h provision.DHCPDeclaration) DHCPHost {
	row := DHCPHost{
		Node:        node,
		Declaration: h.Name,
		Addresses:   []string{},
		MACs:        []string{},
		ClientID:    h.ClientID.String(),
		BootFiles:   append([]string{}, h.BootFiles...),
		NextServers: append([]string{}, h.NextServers...),
		Ignored:     h.Ignored,
		File:        h.File,
		Line:        h.Line,
	}
	for _, address := range h.Addresses {
		row.Addresses = append(row.Addresses, address.String())
	}
	row.Addresses = append(row.Addresses, h.AddressNames...)
	for _, mac := range h.MACs {
		row.MACs = append(row.MACs, mac.String())
	}
	if guid, ok := h.GUID(); ok {
		row.GUID = fmt.Sprintf("0x%016x", guid)
	}
	return row
}

// DHCPHosts is the result of dhcp hosts.
func DHCPHosts(hosts []provision.DHCPHost) render.Result {
	rows := make([]DHCPHost, len(hosts))
	table := render.NewTable("NODE", "DECLARATION", "ADDRESS", "MAC", "GUID?", "BOOT FILE", "NOTE?", "+NEXT SERVER", "+CLIENT ID?", "+WHERE")
	var names []string
	for i, host := range hosts {
		h := dhcpHostOf(host.Node, host.Declaration)
		note := ""
		rows[i] = h
		if h.Ignored {
			note = "ignored"
		}
		if h.Node != "" {
			names = append(names, h.Node)
		}
		table.Add(h.Node, h.Declaration, strings.Join(h.Addresses, ","), strings.Join(h.MACs, ","), h.GUID, strings.Join(h.BootFiles, " or "),
			note, strings.Join(h.NextServers, " or "), h.ClientID, fmt.Sprintf("%s:%d", h.File, h.Line))
	}
	nodes, _ := nodeset.Of(names...) // they came out of a set
	return render.Result{Value: rows, Table: table, Nodes: &nodes}
}

// DHCPFinding is the JSON of something that dhcp check found.
type DHCPFinding struct {
	Problem provision.DHCPProblem `json:"problem"`
	Nodes   nodeset.Set           `json:"nodes"`
	Detail  string                `json:"detail"`
}

// DHCPFindings is the result of dhcp check.
func DHCPFindings(findings provision.DHCPFindings, declarations int) render.Result {
	rows := make([]DHCPFinding, len(findings))
	table := render.NewTable("PROBLEM", "NODES", "DETAIL")
	var nodes nodeset.Set
	for i, f := range findings {
		rows[i] = DHCPFinding{Problem: f.Problem, Nodes: f.Nodes, Detail: f.Text}
		nodes = nodes.Union(f.Nodes)
		table.Add(string(f.Problem), f.Nodes.String(), f.Text)
	}
	if len(findings) == 0 {
		return render.Result{
			Value: rows,
			Nodes: &nodes,
			Text:  func(p *render.Printer) { p.Line("No problem in " + Count(declarations, "declaration")) },
		}
	}
	return render.Result{Value: rows, Table: table, Nodes: &nodes}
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

// DHCPConfig is the result of dhcp config. Several files each get a heading, which
// is a comment in all formats.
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
				for line := range strings.Lines(file.Text) {
					p.Line(strings.TrimSuffix(line, "\n"))
				}
			}
		},
	}
}
