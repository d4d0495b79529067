package view

import (
	"net/netip"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// A linkAction says what a command did to the links that it shows.
type linkAction int

const (
	linksRead linkAction = iota
	linksSet
	linksRemoved
)

// linkState is what the rows of both kinds of link share.
type linkState struct {
	Result   change.Outcome `json:"result,omitempty"` // or removed, or unchanged
	Dangling bool           `json:"dangling,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// newLinkState returns the state of one node's links. After a removal, linked and
// dangling describe the links that there were before.
func newLinkState(action linkAction, linked, dangling bool, err error) linkState {
	s := linkState{Dangling: dangling, Error: ErrorText(err)}
	switch {
	case action == linksRead:
		// Reading has no result to name.
	case action == linksSet || err != nil:
		s.Result = change.OutcomeOf(err)
	case linked:
		s.Result = "removed"
		s.Dangling = false
	default:
		s.Result = "unchanged"
	}
	return s
}

func (s linkState) note() string { return textIf(s.Dangling, "leads to no file") }

// changedLinks returns the nodes whose links the action has set or removed.
func changedLinks[T any](action linkAction, results fanout.Results[T], linked func(T) bool) nodeset.Set {
	return results.Nodes(func(r fanout.Result[T]) bool {
		return action != linksRead && r.Err == nil && linked(r.Value)
	})
}

// addressText formats an address. It is empty if there is none.
func addressText(address netip.Addr) string { return textIf(address.IsValid(), address.String()) }

// BootLinks is the JSON of a node's network boot links.
type BootLinks struct {
	Node       string     `json:"node"`
	Address    netip.Addr `json:"address"`
	Once       string     `json:"once"`
	Persistent string     `json:"persistent"`
	linkState
}

func (l BootLinks) cells(row *render.Row) {
	row.Cell("NODE", l.Node)
	row.Cell("RESULT?", string(l.Result))
	row.Cell("ADDRESS", addressText(l.Address))
	row.Cell("ONCE", l.Once)
	row.Cell("PERSISTENT", l.Persistent)
	row.Cell("NOTE?", l.note())
	row.Cell("ERROR?", l.Error)
}

// BootLinkStatus is the result of boot status.
func BootLinkStatus(results fanout.Results[provision.BootLinks]) render.Result {
	return bootLinksResult(linksRead, results)
}

// BootLinksSet is the result of boot set.
func BootLinksSet(results fanout.Results[provision.BootLinks]) render.Result {
	return bootLinksResult(linksSet, results)
}

// BootLinksRemoved is the result of boot unset: the links that there were.
func BootLinksRemoved(results fanout.Results[provision.BootLinks]) render.Result {
	return bootLinksResult(linksRemoved, results)
}

func bootLinksResult(action linkAction, results fanout.Results[provision.BootLinks]) render.Result {
	linked := func(l provision.BootLinks) bool { return l.Once != "" || l.Persistent != "" }
	result := perNode(results, func(r fanout.Result[provision.BootLinks]) BootLinks {
		l := r.Value
		return BootLinks{
			Node:       r.Node,
			Address:    l.Address,
			Once:       l.Once,
			Persistent: l.Persistent,
			linkState:  newLinkState(action, linked(l), l.Dangling, r.Err),
		}
	})
	result.Changed = changedLinks(action, results, linked)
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

func (l GRUBLink) cells(row *render.Row) {
	row.Cell("NODE", l.Node)
	row.Cell("RESULT?", string(l.Result))
	row.Cell("ADDRESS", addressText(l.Address))
	row.Cell("LINK", l.Link)
	row.Cell("TARGET", l.Target)
	row.Cell("NOTE?", l.note())
	row.Cell("ERROR?", l.Error)
}

// GRUBLinkStatus is the result of boot grub show.
func GRUBLinkStatus(results fanout.Results[provision.GRUBLink]) render.Result {
	return grubLinksResult(linksRead, results)
}

// GRUBLinksSet is the result of boot grub set.
func GRUBLinksSet(results fanout.Results[provision.GRUBLink]) render.Result {
	return grubLinksResult(linksSet, results)
}

// GRUBLinksRemoved is the result of boot grub unset: the links that there were.
func GRUBLinksRemoved(results fanout.Results[provision.GRUBLink]) render.Result {
	return grubLinksResult(linksRemoved, results)
}

func grubLinksResult(action linkAction, results fanout.Results[provision.GRUBLink]) render.Result {
	linked := func(l provision.GRUBLink) bool { return l.Target != "" }
	result := perNode(results, func(r fanout.Result[provision.GRUBLink]) GRUBLink {
		l := r.Value
		return GRUBLink{
			Node:      r.Node,
			Address:   l.Address,
			Link:      l.Path,
			Target:    l.Target,
			linkState: newLinkState(action, linked(l), l.Dangling, r.Err),
		}
	})
	result.Changed = changedLinks(action, results, linked)
	return result
}
