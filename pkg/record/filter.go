package record

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// A Filter picks changes.
type Filter struct {
	// Context picks the changes that were made in it, unless AllContexts is set.
	Context     string
	AllContexts bool
	// Cluster, if not empty, takes the place of Context in the team's log, since each person
	// may have another name for the context of one cluster.
	Cluster string
	// Nodes, if not nil, picks the changes that were about any of them.
	Nodes *nodeset.Set
	// Users, if not empty, picks the changes by any of them. A change by "ada as root" is by
	// both ada and root.
	Users []string
	// Actions, if not empty, picks the changes whose action has the whole words of any of them,
	// in any letter case. A hyphen counts as a space, so "power" and "power-off" both pick "power off".
	Actions []string
	// Since leaves out the changes that were over before it.
	Since time.Time
	// Last, if not zero, keeps only that many of the newest.
	Last int
}

func (f Filter) picksNodes(nodes nodeset.Set) bool {
	return f.Nodes == nil || !nodes.Intersect(*f.Nodes).IsEmpty()
}

func (f Filter) picksUser(operator string) bool {
	return len(f.Users) == 0 || slices.ContainsFunc(f.Users, func(name string) bool { return statefile.IsOperator(operator, name) })
}

func (f Filter) picksAction(action string) bool {
	return len(f.Actions) == 0 || slices.ContainsFunc(f.Actions, func(words string) bool {
		return strings.Contains(spaced(action), spaced(words))
	})
}

// spaced returns the words of a text in lower case, with one space before and after each.
func spaced(text string) string {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(text, "-", " ")))
	return " " + strings.Join(words, " ") + " "
}

// newest applies Since and Last, which need whole changes rather than records.
func (f Filter) newest(changes []Change) []Change {
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		return cmp.Or(c.Ended, c.Time).Before(f.Since)
	})
	if f.Last > 0 && len(changes) > f.Last {
		return changes[len(changes)-f.Last:]
	}
	return changes
}

// A query is a filter as it applies to one file.
type query struct {
	Filter
	// teamFile is nil for the private log.
	teamFile *statefile.SharedFile
}

// author returns who made a record that names this user.
func (q query) author(stored string) string {
	if q.teamFile == nil {
		return stored
	}
	return q.teamFile.Author(stored)
}

// picks applies all that a single record can answer.
func (q query) picks(r change.Record) bool {
	return q.picksPlace(r) && q.picksNodes(r.Nodes) && q.picksUser(r.User) && q.picksAction(r.Action)
}

func (q query) picksPlace(r change.Record) bool {
	switch {
	case q.AllContexts:
		return true
	case q.teamFile != nil && q.Cluster != "":
		return r.Cluster == q.Cluster
	}
	return r.Context == q.Context
}
