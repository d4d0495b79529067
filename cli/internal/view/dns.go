package view

import (
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// DNSAnswer is the JSON of what a name leads to.
type DNSAnswer struct {
	Name      string       `json:"name"`
	CNAMEs    []string     `json:"cnames"`
	Addresses []DNSAddress `json:"addresses"`
	Warnings  []string     `json:"warnings"`
	Error     string       `json:"error,omitempty"`
}

// DNSAddress is the JSON of an address and its reverse records.
type DNSAddress struct {
	Address string   `json:"address"`
	Reverse []string `json:"reverse"`
}

// DNSNode is the JSON of the records of a node or its BMC.
type DNSNode struct {
	Node string `json:"node"`
	DNSAnswer
}

// DNSAlias is the JSON of the records of an alias, and the nodes behind it.
type DNSAlias struct {
	Alias string `json:"alias"`
	DNSAnswer
	NodeSet nodeset.Set `json:"nodeset"`
}

// newDNSAnswer also gives the cells for its addresses and their reverse names.
func newDNSAnswer(r fanout.Result[cluster.NodeRecords]) DNSAnswer {
	answer := DNSAnswer{
		Name:     r.Value.Name,
		CNAMEs:   r.Value.Aliases,
		Warnings: r.Value.Warnings,
		Error:    ErrorText(r.Err),
	}
	for _, a := range r.Value.Addresses {
		answer.Addresses = append(answer.Addresses, DNSAddress{Address: a.IP.String(), Reverse: a.Names})
	}
	return answer
}

func (a DNSAnswer) addressCell() string {
	return commas(convert(a.Addresses, func(a DNSAddress) string { return a.Address }))
}

func (a DNSAnswer) reverseCell() string {
	var names []string
	for _, address := range a.Addresses {
		names = append(names, address.Reverse...)
	}
	return commas(names)
}

func (n DNSNode) cells(row *render.Row) {
	row.Cell("NODE", n.Node)
	row.Cell("NAME", n.Name)
	row.Cell("LEADS TO?", strings.Join(n.CNAMEs, " -> "))
	row.Cell("ADDRESS", n.addressCell())
	row.Cell("REVERSE", n.reverseCell())
	row.Cell("WARNING?", strings.Join(n.Warnings, "; "))
	row.Cell("ERROR?", n.Error)
}

func (a DNSAlias) cells(row *render.Row) {
	row.Cell("ALIAS", a.Alias)
	row.Cell("LEADS TO", strings.Join(a.CNAMEs, " -> "))
	row.Cell("ADDRESS", a.addressCell())
	row.Cell("+REVERSE", a.reverseCell())
	row.Cell("NODES", a.NodeSet.String())
	row.Cell("WARNING?", strings.Join(a.Warnings, "; "))
	row.Cell("ERROR?", a.Error)
}

// DNSRecords is the result of dns lookup.
func DNSRecords(results []fanout.Result[cluster.NodeRecords]) render.Result {
	return perNode(results, func(r fanout.Result[cluster.NodeRecords]) DNSNode {
		return DNSNode{Node: r.Node, DNSAnswer: newDNSAnswer(r)}
	})
}

// DNSAliases is the result of dns aliases. Its nodes are those behind the aliases.
func DNSAliases(results []fanout.Result[cluster.NodeRecords]) render.Result {
	rows := convert(results, func(r fanout.Result[cluster.NodeRecords]) DNSAlias {
		return DNSAlias{Alias: r.Node, DNSAnswer: newDNSAnswer(r), NodeSet: r.Value.Nodes}
	})
	result := list(rows)
	result.Nodes = unionOf(rows, func(a DNSAlias) nodeset.Set { return a.NodeSet })
	return result
}
