package change

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A JobCheck says whether nodes may be taken down, as slurm.JobCheck does. Its error
// refuses the change, and its notes go into the preview.
type JobCheck interface {
	Check(ctx context.Context, nodes nodeset.Set) (notes []string, err error)
}
