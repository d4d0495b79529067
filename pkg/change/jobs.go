package change

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A JobCheck says whether nodes may be taken down, as slurm.JobCheck does. Its error
// refuses the change, and its notes go into the preview. The error counts for every
// node that was asked about, unless it is a [Refusal].
type JobCheck interface {
	Check(ctx context.Context, nodes nodeset.Set) (notes []string, err error)
}

// A Refusal is an error of a [JobCheck] that tells the nodes apart. With it a [Guard]
// asks once for many nodes, and still fails only those that are busy.
type Refusal interface {
	error
	// For returns what the check would have said of only these nodes, from the same
	// answer. It is nil if they are all free, and safe for concurrent use.
	For(nodes nodeset.Set) error
}

// An Advisory is a [JobCheck] that can be told to let every node pass. A [Guard] then
// asks it only for the preview, so that no node waits for a scheduler that is down.
type Advisory interface {
	JobCheck
	RefusesNothing() bool
}
