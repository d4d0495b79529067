package journal

import (
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// ReinstallVersion is the version of the format that a new reinstall of all nodes at once writes.
// Version 2 added the machine and the note.
const ReinstallVersion = 2

// A ReinstallHeader is the first line of a reinstall's journal. It says what the reinstall set out to do.
type ReinstallHeader struct {
	Version  int         `json:"v"`
	ID       string      `json:"id"`
	Time     time.Time   `json:"time"`
	Cluster  string      `json:"cluster"`
	Operator string      `json:"operator"`
	Machine  string      `json:"machine,omitempty"`
	Note     string      `json:"note,omitempty"`
	Nodes    nodeset.Set `json:"nodes"`
	// Undoable are the names of the stages that can be taken back, in order.
	Undoable []string `json:"undoable"`
}

// A ReinstallEntry is a line of a reinstall's journal, after the header.
type ReinstallEntry struct {
	Time  time.Time   `json:"time"`
	Event Event       `json:"event"`
	Nodes nodeset.Set `json:"nodes,omitzero"`
	Stage string      `json:"stage,omitempty"`
	Finding
	// Facts replace the facts of the nodes that they name.
	Facts map[string]map[string]string `json:"facts,omitempty"`
}
