package change

import (
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A ProtectedError refuses hosts that the site protects.
//
// Use [errors.As] to find it, and likewise an [UnknownError], a [JobsError], a [HeldError]
// or an [ArmedError]. A refusal with several causes holds an error for each.
type ProtectedError struct{ Nodes nodeset.Set }

func (e *ProtectedError) Error() string {
	return nodesAre(e.Nodes) + " protected (safety.protectedHosts)"
}

// An UnknownError refuses hosts that the inventory does not have.
type UnknownError struct{ Nodes nodeset.Set }

func (e *UnknownError) Error() string { return nodesAre(e.Nodes) + " not in the inventory" }

// A JobsError refuses nodes that have jobs, or for which the scheduler has not ruled jobs out.
type JobsError struct {
	Nodes nodeset.Set
	// Busy are those of the Nodes on which jobs were seen.
	Busy nodeset.Set
}

func (e *JobsError) Error() string { return fmt.Sprintf("%v may have jobs", e.Nodes) }

// A HeldError refuses nodes that other runs are working on.
type HeldError struct {
	Nodes nodeset.Set
	// Runs are the ids of those runs.
	Runs []string
}

func (e *HeldError) Error() string { return nodesAre(e.Nodes) + " held by a run" }
