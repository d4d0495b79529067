package mcp

import (
	"context"

	server "github.com/clusterctl/clusterctl/cli/internal/mcp"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// A Tool is a tool of your own, from [Read] or [Plan].
//
// Its arguments are a struct. The agent sees the names of its json tags, and the texts of its jsonschema
// tags. A field without omitempty is required. The values come from the agent, so take none of them for a
// path or a script.
//
// Calls of a tool's function may overlap. The function must not close or keep the cluster.
type Tool struct{ tool server.Tool }

// Read returns a tool that changes nothing. The agent gets the JSON of what read returns, marked as
// quoted and with what looks like a credential hidden. If read returns both a result and an error, the
// agent gets both.
//
// Nobody is asked before read runs, and nothing checks that it only reads.
func Read[In, Out any](name, description string, read func(ctx context.Context, site *cluster.Cluster, in In) (Out, error)) Tool {
	return Tool{server.ReadTool(name, description, read)}
}

// Plan returns a tool that plans a change. The agent gets the plan's preview and an id for apply_plan,
// which asks the user and then returns each node's outcome. The tool needs no entry in mcp.allow.
//
// Make the plan with a Plan method of the site or its clients, or with [change.Prepare] and the site's
// [cluster.Cluster.Gate]. The function plan must change nothing. It is called again for the question
// and after the answer, and the change is refused unless each preview is the same. The user sees only
// the preview, so let it show all that the arguments decide.
//
// The call of apply_plan lasts as long as the work. Each plan of a rolling run has a new id in its
// preview, so such a plan would always be refused.
func Plan[In, T any](
	name, description string,
	plan func(ctx context.Context, site *cluster.Cluster, in In) (*change.Plan[T], error),
) Tool {
	return Tool{server.PlanTool(name, description, plan)}
}
