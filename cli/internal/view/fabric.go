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

// PortGUIDs is the result of fabric guid.
func PortGUIDs(results fanout.Results[[]fabric.Identity]) render.Result {
	return perPart(results, ErrorText, func(node string, id fabric.Identity, problem string) (PortGUID, []string) {
		row := PortGUID{
			Node:    node,
			GUID:    unlessZero(id.GUID),
			Address: id.Hardware.String(),
			Source:  id.Source,
			Guessed: id.Guessed,
			Error:   problem,
		}
		source := id.Source
		if id.Guessed {
			source += ", from a MAC"
		}
		return row, []string{row.GUID, source, row.Address}
	}, "NODE", "GUID", "SOURCE", "+ADDRESS", "ERROR?")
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

// Links is the result of fabric state.
func Links(results fanout.Results[[]fabric.Link]) render.Result {
	return perPart(results, ErrorText, func(node string, l fabric.Link, problem string) (Link, []string) {
		row := Link{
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
			Error:      problem,
		}
		return row, []string{string(l.State), l.Width, l.Speed, row.Switch, unlessZero(row.SwitchPort), row.GUID, unlessZero(l.LID), l.CouldBe}
	}, "NODE", "STATE", "WIDTH", "SPEED", "SWITCH", "PORT", "+GUID", "+LID", "COULD BE?", "ERROR?")
}
