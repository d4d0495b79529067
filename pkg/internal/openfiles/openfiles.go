// Package openfiles shares out the process's limit on open files: three quarters
// for the work on nodes, an eighth for copying several files at once, and the
// rest for roles and logs.
package openfiles

import "syscall"

// PerNode covers the worst case: the pipes of an ssh program, and two files for
// the node's output or transfer.
const PerNode = 8

// Limit is how many files may be open.
func Limit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 1024
	}
	return int(min(limit.Cur, 1<<30))
}

// ForNodes is the share of connections and of what each node's work opens.
func ForNodes() int { return Limit() / 4 * 3 }

// ExtraCopies is how many files may be on their way beyond one for each node. One
// takes two descriptors.
func ExtraCopies() int { return Limit() / 16 }
