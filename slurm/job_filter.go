package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A JobFilter picks the jobs that pass all of its fields. The zero value picks all.
type JobFilter struct {
	States     []JobState
	Users      []string
	Partitions []string
	// Nodes, if not nil, picks the jobs that have one of these nodes.
	Nodes *nodeset.Set
}

// options returns the part of the filter that Slurm applies, given the name that
// the program has for its option of states.
func (f JobFilter) options(statesOption string) ([]string, error) {
	if err := checkNames("user", f.Users...); err != nil {
		return nil, err
	}
	states, err := stateOption(statesOption, f.States)
	return append(states, listOption("--user", f.Users)...), err
}

// apply does the rest of the filtering, and sorts.
func (f JobFilter) apply(jobs Jobs) Jobs {
	type entry struct{ job, task, index int }
	order := make([]entry, 0, len(jobs))
	for i := range jobs {
		j := &jobs[i]
		if (f.Nodes == nil || !j.Nodes.Intersect(*f.Nodes).IsEmpty()) &&
			(len(f.Partitions) == 0 || overlaps(f.Partitions, strings.Split(j.Partition, ","))) {
			job, rest := leadingNumber(j.ID)
			task, _ := leadingNumber(strings.TrimLeft(rest, "_+["))
			order = append(order, entry{job: job, task: task, index: i})
		}
	}
	slices.SortFunc(order, func(a, b entry) int {
		if a.job != b.job {
			return a.job - b.job
		}
		return cmp.Or(a.task-b.task, a.index-b.index)
	})
	picked := make(Jobs, len(order))
	for i, e := range order {
		picked[i] = jobs[e.index]
	}
	return picked
}

func leadingNumber(text string) (n int, rest string) {
	for text != "" && '0' <= text[0] && text[0] <= '9' {
		n = n*10 + int(text[0]-'0')
		text = text[1:]
	}
	return n, text
}
