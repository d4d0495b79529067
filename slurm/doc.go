// Package slurm reads and administers a Slurm cluster, release 22.05 or later,
// through Slurm's own clients on any host that a [transport.Runner] reaches.
//
// Make a [Client] with [New]. Its reads return typed values, and cost a fixed number of
// calls however many nodes or jobs there are. Its Plan methods check a change
// against the cluster and return it as a [change.Plan], which does nothing until
// it is applied. [JobCheck] is for whatever can take a node down.
//
// Reasons, job names and descriptions are other people's text, and are returned
// as they are: escape them before they reach a terminal.
package slurm
