// Package exporter writes a site's nodes and groups in the files of other programs.
//
// Each format has a file of its own. What a format cannot hold is left out with a note,
// and never changed into another value.
package exporter

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// header is the first line of every file. All the formats take it for a comment.
const header = "# Written by clusterctl from its inventory. Edit that, and export again."

// A Site is what there is to export.
type Site struct {
	Nodes []Node
	// Groups hold only nodes of Nodes, and none is empty.
	Groups []Group
	// DefaultSource is the source whose groups keep their bare names.
	DefaultSource string
}

// A Node is what the inventory and the naming rules say of one machine.
type Node struct {
	Name string
	// Host is the name under which the node is reached.
	Host    string
	Address netip.Addr
	// BMC is the address or the name of its BMC, and may have a port.
	BMC string
	// BMCName is the BMC's name by the naming rules.
	BMCName string
	// SharesBMC says that the BMC serves other nodes too.
	SharesBMC  bool
	MACs       []string
	CID        string
	BootPath   string
	Attributes map[string]string
}

// A Group is a group of one source.
type Group struct {
	Source string
	Name   string
	Nodes  nodeset.Set
	// FromAttribute says that the group is the nodes with one value of an attribute.
	FromAttribute bool
}

// String returns the group as it is written in a node set.
func (g Group) String() string { return "@" + g.Source + ":" + g.Name }

// A File is the text of an export, and what there is to say about it.
type File struct {
	text  strings.Builder
	notes []string
	// omitted holds the nodes for each reason of [File.omit], and reasons keeps their order.
	omitted map[string][]string
	reasons []string
}

func newFile() *File {
	f := &File{omitted: map[string][]string{}}
	f.linef(header)
	return f
}

// Text returns the file's content.
func (f *File) Text() string { return f.text.String() }

// Notes returns what was left out or renamed.
func (f *File) Notes() []string {
	notes := f.notes
	for _, reason := range f.reasons {
		notes = append(notes, fmt.Sprintf("%v: %s", nodeset.OfValid(f.omitted[reason]...), reason))
	}
	return notes
}

func (f *File) linef(format string, args ...any) { fmt.Fprintf(&f.text, format+"\n", args...) }

func (f *File) notef(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

// omit records that something of a node is left out. Nodes with the same reason share one note.
func (f *File) omit(node, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if f.omitted[reason] == nil {
		f.reasons = append(f.reasons, reason)
	}
	f.omitted[reason] = append(f.omitted[reason], node)
}
