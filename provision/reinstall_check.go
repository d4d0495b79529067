package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// runCheck prepares [StageCheck]. The operator's check may change the node, so it is never killed.
func (r *reinstallation) runCheck(_ context.Context, nodes nodeset.Set) (Step, error) {
	command := transport.Script(r.Check)
	command.Timeout = r.Shell.Timeout
	command.RunToEnd = true
	if err := command.Check(); err != nil {
		return Step{}, err
	}
	text := transport.Quote("sh", "-c", r.Check)
	return r.Shell.step(nodes, "the check", text, command), nil
}
