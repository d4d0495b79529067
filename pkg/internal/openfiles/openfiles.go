// Package openfiles shares out the process's limit on open files: three quarters
// for the work on nodes, an eighth for copying several files at once, and the
// rest for roles and logs.
package openfiles

import "syscall"

// PerNode is the most files that the work on one node opens: the pipes of an ssh
// program, and two files for the node's output or transfer.
const PerNode = 8

// PerLogin is the most files that a native login opens: two to look the name up, and
// then one for the connection.
const PerLogin = 2

// Limit returns how many files the process may have open.
func Limit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 1024
	}
	return int(min(limit.Cur, 1<<30))
}

// ForNodes returns how many of those files are for connections and for the work on
// nodes.
func ForNodes() int { return Limit() / 4 * 3 }

// ExtraCopies returns how many files may be in transfer at once, beyond one for each
// node. Each transfer takes two descriptors.
func ExtraCopies() int { return Limit() / 16 }
