package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

// PortGUID is the JSON of one GUID of a node.
type PortGUID struct {
	Node    string `json:"node"`
	GUID    string `json:"guid,omitempty"`
	Address string `json:"address,omitempty"`
	Source  string `json:"source,omitempty"`
	Guessed bool   `json:"guessed"`
	Error   string `json:"error,omitempty"`
}

func newPortGUID(node string, id fabric.Identity, err error) PortGUID {
	return PortGUID{
		Node:    node,
		GUID:    unlessZero(id.GUID),
		Address: id.Hardware.String(),
		Source:  id.Source,
		Guessed: id.Guessed,
		Error:   ErrorText(err),
	}
}

func (g PortGUID) cells(row *render.Row) {
	row.Cell("NODE", g.Node)
	row.Cell("GUID", g.GUID)
	row.Cell("SOURCE", g.Source+textIf(g.Guessed, ", from a MAC"))
	row.Cell("+ADDRESS", g.Address)
	row.Cell("ERROR?", g.Error)
}

// PortGUIDs is the result of fabric guid.
func PortGUIDs(results fanout.Results[[]fabric.Identity]) render.Result {
	return perPart(results, newPortGUID)
}

// Link is the JSON of one link of a node.
type Link struct {
	Node       string           `json:"node"`
	GUID       string           `json:"guid,omitempty"`
	State      fabric.LinkState `json:"state,omitempty"`
	Physical   string           `json:"physical,omitempty"`
	Width      string           `json:"width,omitempty"`
	Speed      string           `json:"speed,omitempty"`
	CouldBe    string           `json:"couldBe,omitempty"`
	LID        int              `json:"lid,omitempty"`
	Switch     string           `json:"switch,omitempty"`
	SwitchGUID string           `json:"switchGuid,omitempty"`
	SwitchPort int              `json:"switchPort,omitempty"`
	Error      string           `json:"error,omitempty"`
}

func newLink(node string, l fabric.Link, err error) Link {
	return Link{
		Node:       node,
		GUID:       unlessZero(l.GUID),
		State:      l.State,
		Physical:   l.Physical,
		Width:      l.Width,
		Speed:      l.Speed,
		CouldBe:    l.CouldBe,
		LID:        l.LID,
		Switch:     l.Peer.Description,
		SwitchGUID: unlessZero(l.Peer.GUID),
		SwitchPort: l.Peer.Number,
		Error:      ErrorText(err),
	}
}

func (l Link) cells(row *render.Row) {
	row.Cell("NODE", l.Node)
	row.Cell("STATE", string(l.State))
	row.Cell("WIDTH", l.Width)
	row.Cell("SPEED", l.Speed)
	row.Cell("SWITCH", l.Switch)
	row.Cell("PORT", unlessZero(l.SwitchPort))
	row.Cell("+GUID", l.GUID)
	row.Cell("+LID", unlessZero(l.LID))
	row.Cell("COULD BE?", l.CouldBe)
	row.Cell("ERROR?", l.Error)
}

// Links is the result of fabric state.
func Links(results fanout.Results[[]fabric.Link]) render.Result {
	return perPart(results, newLink)
}
