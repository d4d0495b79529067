package view

import (
	"net/netip"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// A linkView says what a command did to the links that it shows.
type linkView int

const (
	linksRead linkView = iota
	linksSet
	linksRemoved
)

// linkState is what the rows of both kinds of link share.
type linkState struct {
	Result   change.Outcome `json:"result,omitempty"` // or removed, or unchanged
	Dangling bool           `json:"dangling,omitempty"`
	Error    string         `json:"error,omitempty"`
}

func (v linkView) state(linked, dangling bool, err error) linkState {
	s := linkState{Result: change.OutcomeOf(err), Dangling: dangling, Error: ErrorText(err)}
	switch {
	case v == linksRead:
		s.Result = ""
	case v == linksRemoved && err == nil && linked:
		s.Result = "removed"
		s.Dangling = false
	case v == linksRemoved && err == nil:
		s.Result = "unchanged"
	}
	return s
}

func (s linkState) cells(node string, address netip.Addr, links ...string) []string {
	text, _ := address.MarshalText() // empty for none
	note := ""
	if s.Dangling {
		note = "leads to no file"
	}
	return append(append([]string{node, string(s.Result), string(text)}, links...), note, s.Error)
}

// BootLinks is the JSON of a node's network boot links.
type BootLinks struct {
	Node       string     `json:"node"`
	Address    netip.Addr `json:"address"`
	Once       string     `json:"once"`
	Persistent string     `json:"persistent"`
	linkState
}

// BootLinkStatus is the result of boot status.
func BootLinkStatus(results fanout.Results[provision.BootLinks]) render.Result {
	return linksRead.boot(results)
}

// BootLinksSet is the result of boot set.
func BootLinksSet(results fanout.Results[provision.BootLinks]) render.Result {
	return linksSet.boot(results)
}

// BootLinksRemoved is the result of boot unset: the links that there were.
func BootLinksRemoved(results fanout.Results[provision.BootLinks]) render.Result {
	return linksRemoved.boot(results)
}

func (v linkView) boot(results fanout.Results[provision.BootLinks]) render.Result {
	linked := func(r fanout.Result[provision.BootLinks]) bool { return r.Value.Once+r.Value.Persistent != "" }
	result := PerNode(results, func(r fanout.Result[provision.BootLinks]) (BootLinks, []string) {
		l := r.Value
		row := BootLinks{
			Node:       r.Node,
			Address:    l.Address,
			Once:       l.Once,
			Persistent: l.Persistent,
			linkState:  v.state(linked(r), l.Dangling, r.Err),
		}
		return row, row.cells(r.Node, l.Address, l.Once, l.Persistent)
	}, "NODE", "RESULT?", "ADDRESS", "ONCE", "PERSISTENT", "NOTE?", "ERROR?")
	result.Changed = results.Nodes(func(r fanout.Result[provision.BootLinks]) bool {
		return v != linksRead && r.Err == nil && linked(r)
	})
	return result
}

// GRUBLink is the JSON of a node's GRUB link.
type GRUBLink struct {
	Node    string     `json:"node"`
	Address netip.Addr `json:"address"`
	Link    string     `json:"link"`
	Target  string     `json:"target"`
	linkState
}

// GRUBLinkStatus is the result of boot grub show.
func GRUBLinkStatus(results fanout.Results[provision.GRUBLink]) render.Result {
	return linksRead.grub(results)
}

// GRUBLinksSet is the result of boot grub set.
func GRUBLinksSet(results fanout.Results[provision.GRUBLink]) render.Result {
	return linksSet.grub(results)
}

// GRUBLinksRemoved is the result of boot grub unset: the links that there were.
func GRUBLinksRemoved(results fanout.Results[provision.GRUBLink]) render.Result {
	return linksRemoved.grub(results)
}

func (v linkView) grub(results fanout.Results[provision.GRUBLink]) render.Result {
	result := PerNode(results, func(r fanout.Result[provision.GRUBLink]) (GRUBLink, []string) {
		l := r.Value
		row := GRUBLink{
			Node:      r.Node,
			Address:   l.Address,
			Link:      l.Path,
			Target:    l.Target,
			linkState: v.state(l.Target != "", l.Dangling, r.Err),
		}
		return row, row.cells(r.Node, l.Address, l.Path, l.Target)
	}, "NODE", "RESULT?", "ADDRESS", "LINK", "TARGET", "NOTE?", "ERROR?")
	result.Changed = results.Nodes(func(r fanout.Result[provision.GRUBLink]) bool {
		return v != linksRead && r.Err == nil && r.Value.Target != ""
	})
	return result
}
