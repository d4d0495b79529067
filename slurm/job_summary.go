package slurm

import (
	"cmp"
	"slices"
)

// A JobCount counts the jobs of one user in one account and partition.
type JobCount struct {
	User      string
	Account   string
	Partition string
	Running   int
	Pending   int
	Total     int
	// CPUs are those of the running jobs.
	CPUs int
}

// Summary counts the jobs, each task of an array as one. The greatest total comes
// first, and equal ones in the order of user, account and partition.
func (jobs Jobs) Summary() []JobCount {
	var counts []JobCount
	indexes := map[JobCount]int{}
	for _, j := range jobs {
		key := JobCount{User: j.User, Account: j.Account, Partition: j.Partition}
		i, seen := indexes[key]
		if !seen {
			i = len(counts)
			indexes[key] = i
			counts = append(counts, key)
		}
		counts[i].Total += j.Count
		switch j.State {
		case JobRunning:
			counts[i].Running += j.Count
			counts[i].CPUs += j.CPUs
		case JobPending:
			counts[i].Pending += j.Count
		}
	}
	slices.SortFunc(counts, func(a, b JobCount) int {
		return cmp.Or(
			b.Total-a.Total,
			cmp.Compare(a.User, b.User),
			cmp.Compare(a.Account, b.Account),
			cmp.Compare(a.Partition, b.Partition),
		)
	})
	return counts
}
