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

// options returns the arguments for the part of the filter that Slurm applies. statesOption
// is the program's name for its filter of states, since squeue and sacct differ in that.
func (f JobFilter) options(statesOption string) ([]string, error) {
	if err := checkNames("user", f.Users...); err != nil {
		return nil, err
	}
	states, err := stateOption(statesOption, f.States)
	return append(states, listOption("--user", f.Users)...), err
}

// apply applies the part of the filter that Slurm does not, and sorts the jobs by ID.
func (f JobFilter) apply(jobs Jobs) Jobs {
	// A Job is large, so small keys are sorted in its place.
	keys := make([]jobSortKey, 0, len(jobs))
	for i := range jobs {
		if f.picks(&jobs[i]) {
			keys = append(keys, sortKeyOf(jobs[i].ID, i))
		}
	}
	slices.SortFunc(keys, compareJobSortKeys)

	picked := make(Jobs, len(keys))
	for i, key := range keys {
		picked[i] = jobs[key.index]
	}
	return picked
}

// picks reports whether the job passes the filter's nodes and partitions.
func (f JobFilter) picks(j *Job) bool {
	if f.Nodes != nil && j.Nodes.Intersect(*f.Nodes).IsEmpty() {
		return false
	}
	return len(f.Partitions) == 0 || overlaps(f.Partitions, strings.Split(j.Partition, ","))
}

// A jobSortKey holds the numbers of a job's ID, and the job's place in the unsorted list.
type jobSortKey struct {
	job   int
	task  int
	index int
}

func sortKeyOf(id string, index int) jobSortKey {
	job, rest := leadingNumber(id)
	task, _ := leadingNumber(strings.TrimLeft(rest, "_+["))
	return jobSortKey{job: job, task: task, index: index}
}

func compareJobSortKeys(a, b jobSortKey) int {
	if a.job != b.job {
		return a.job - b.job
	}
	return cmp.Or(a.task-b.task, a.index-b.index)
}

// leadingNumber returns the number that the text starts with, and the rest of the text.
func leadingNumber(text string) (n int, rest string) {
	for text != "" && '0' <= text[0] && text[0] <= '9' {
		n = n*10 + int(text[0]-'0')
		text = text[1:]
	}
	return n, text
}
