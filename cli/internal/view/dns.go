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
func newDNSAnswer(r fanout.Result[cluster.NodeRecords]) (_ DNSAnswer, addresses, reverse string) {
	answer := DNSAnswer{
		Name:     r.Value.Name,
		CNAMEs:   r.Value.Aliases,
		Warnings: r.Value.Warnings,
		Error:    ErrorText(r.Err),
	}
	var ips, names []string
	for _, a := range r.Value.Addresses {
		answer.Addresses = append(answer.Addresses, DNSAddress{Address: a.IP.String(), Reverse: a.Names})
		ips = append(ips, a.IP.String())
		names = append(names, a.Names...)
	}
	return answer, strings.Join(ips, ","), strings.Join(names, ",")
}

// DNSRecords is the result of dns lookup.
func DNSRecords(results []fanout.Result[cluster.NodeRecords]) render.Result {
	return PerNode(results, func(r fanout.Result[cluster.NodeRecords]) (DNSNode, []string) {
		a, addresses, reverse := newDNSAnswer(r)
		return DNSNode{Node: r.Node, DNSAnswer: a}, []string{r.Node, a.Name, strings.Join(a.CNAMEs, " -> "), addresses, reverse, strings.Join(a.Warnings, "; "), a.Error}
	}, "NODE", "NAME", "LEADS TO?", "ADDRESS", "REVERSE", "WARNING?", "ERROR?")
}

// DNSAliases is the result of dns aliases. Its nodes are those behind the aliases.
func DNSAliases(results []fanout.Result[cluster.NodeRecords]) render.Result {
	var behind nodeset.Set
	result := PerNode(results, func(r fanout.Result[cluster.NodeRecords]) (DNSAlias, []string) {
		a, addresses, reverse := newDNSAnswer(r)
		behind = behind.Union(r.Value.Nodes)
		return DNSAlias{Alias: r.Node, DNSAnswer: a, NodeSet: r.Value.Nodes},
			[]string{r.Node, strings.Join(a.CNAMEs, " -> "), addresses, reverse, r.Value.Nodes.String(), strings.Join(a.Warnings, "; "), a.Error}
	}, "ALIAS", "LEADS TO", "ADDRESS", "+REVERSE", "NODES", "WARNING?", "ERROR?")
	result.Nodes = &behind
	result.Outcomes = nil
	return result
}
