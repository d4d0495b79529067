package mcp

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"regexp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Tool is one that a program adds. The public package mcp describes its two kinds.
type Tool struct {
	name string
	// err says why the tool cannot be served.
	err error
	add func(*sdk.Server)
}

// builtInTools are the names that a program's tool cannot have.
var builtInTools = []string{
	"select_nodes", "describe_nodes", "query_slurm", "read_command", "plan_change", "apply_plan", "next_page",
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// CheckTools refuses tools that cannot be served together.
func CheckTools(tools []Tool) error {
	taken := slices.Clone(builtInTools)
	for _, tool := range tools {
		switch {
		case !toolName.MatchString(tool.name):
			return fault.Errorf(fault.Usage, "%q is no name for a tool; use 1 to 64 letters, digits, _ and -", tool.name)
		case slices.Contains(taken, tool.name):
			return fault.Errorf(fault.Usage, "there is a tool %s already; choose another name", tool.name)
		case tool.err != nil:
			return fault.Errorf(fault.Usage, "the tool %s: %w", tool.name, tool.err)
		}
		taken = append(taken, tool.name)
	}
	return nil
}

// argumentsSchema returns the schema of a program's own arguments.
func argumentsSchema[In any]() (*jsonschema.Schema, error) {
	if t := reflect.TypeFor[In](); t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its arguments must be a struct, and not %v", t)
	}
	return schemaFor[In]()
}

// readOutput is the output of a program's own read.
type readOutput struct {
	quotation
	Result any `json:"result"`
	remarks
}

// ReadTool returns a tool that only reads.
func ReadTool[In, Out any](name, description string, read func(context.Context, *cluster.Cluster, In) (Out, error)) Tool {
	run := func(ctx context.Context, c *call, in In) (*readOutput, error) {
		site, err := c.site(ctx)
		if err != nil {
			return nil, err
		}
		result, err := read(ctx, site, in)
		if err != nil && reflect.ValueOf(&result).Elem().IsZero() {
			return nil, err
		}
		return &readOutput{quotation: foreign, Result: result}, err
	}
	schema, err := argumentsSchema[In]()
	return Tool{name: name, err: err, add: func(protocol *sdk.Server) {
		addTool(protocol, &sdk.Tool{Name: name, Description: description, InputSchema: schema, Annotations: readOnly("")}, run)
	}}
}

// PlanTool returns a tool that plans a change for apply_plan.
func PlanTool[In, T any](
	name, description string,
	prepare func(context.Context, *cluster.Cluster, In) (*change.Plan[T], error),
) Tool {
	run := func(ctx context.Context, c *call, in In) (*planOutput, error) {
		prepareOn := func(ctx context.Context, _ *call, site *cluster.Cluster) (preparedChange, error) {
			planned, err := prepare(ctx, site, in)
			if err != nil {
				return preparedChange{}, err
			}
			if planned == nil || planned.Preview().Cluster != site.Gate().Cluster {
				return preparedChange{}, refusal("the tool %s has not made its plan with the gate of this cluster", name)
			}
			return preparedChange{Change: changeOf(planned)}, nil
		}
		return c.offer(ctx, proposal{verb: name, prepare: prepareOn})
	}
	schema, err := argumentsSchema[In]()
	description += " This only plans the change. Show the user the result, then pass its id to apply_plan."
	return Tool{name: name, err: err, add: func(protocol *sdk.Server) {
		addTool(protocol, &sdk.Tool{Name: name, Description: description, InputSchema: schema, Annotations: planning("")}, run)
	}}
}

// changeOf returns a program's plan as a change. Its outcomes are those that the audit log gets.
func changeOf[T any](planned *change.Plan[T]) Change {
	apply := func(ctx context.Context, confirm change.Confirm) (render.Result, error) {
		done, err := planned.Apply(ctx, confirm)
		if !planned.Sent() {
			return render.Result{}, err
		}
		if perNode, ok := any(done).(interface {
			Errors() iter.Seq2[string, error]
		}); ok {
			return render.Result{Outcomes: perNode.Errors()}, err
		}
		sameForAll := func(yield func(string, error) bool) {
			for node := range planned.Preview().Nodes.All() {
				if !yield(node, err) {
					return
				}
			}
		}
		return render.Result{Outcomes: sameForAll}, err
	}
	return Change{Preview: planned.Preview(), Apply: apply}
}
