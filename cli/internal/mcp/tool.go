package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// remarks are embedded by every tool's result.
type remarks struct {
	Notes  []string `json:"notes,omitempty"`
	Errors []string `json:"errors,omitempty"`
	// failed makes an error of a result that still has something to say.
	failed bool
}

func (r *remarks) remarked() *remarks { return r }

// A resultOf is a pointer to a tool's result.
type resultOf[Out any] interface {
	*Out
	remarked() *remarks
}

// A sequel is an input that continues the trace of an earlier call.
type sequel interface{ traceparent(*server) string }

// addTool adds a tool whose function may return a result, an error, or both.
func addTool[In, Out any, P resultOf[Out]](
	s *server,
	protocol *sdk.Server,
	tool *sdk.Tool,
	run func(context.Context, *call, In) (P, error),
) {
	tool.InputSchema = inputSchema[In]()
	tool.OutputSchema = schemaOf[Out]()
	sdk.AddTool(protocol, tool, func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		c := ctx.Value(callKey{}).(*call)
		parent := ""
		c.request = request
		c.question = nil
		c.unanswered = nil
		if later, ok := any(in).(sequel); ok {
			parent = later.traceparent(s)
		}
		var out P
		err := c.perform(ctx, parent, func(ctx context.Context) (err error) {
			out, err = run(ctx, c, in)
			// The tools that plan and apply record all their refusals themselves.
			if tool.Annotations.ReadOnlyHint && errors.Is(err, fault.ErrForbidden) {
				return c.refuse(ctx, &plan{id: newID(), verb: tool.Name}, err)
			}
			return err
		})
		if panicked, ok := errors.AsType[*fanout.PanicError](err); ok {
			s.Report(panicked)
		}
		switch {
		case out != nil:
			return c.answer(out, out.remarked(), err)
		case err == nil:
			return c.question, nil, nil
		}
		return textResult(strings.Join(errorLines(err), "\n"), true), nil, nil
	})
}

// answer gives the result as text too, which is all that some clients show a model.
func (c *call) answer(out any, r *remarks, err error) (*sdk.CallToolResult, any, error) {
	c.mu.Lock()
	r.Notes = shortLines(c.notes)
	c.mu.Unlock()
	if err != nil {
		r.Errors = errorLines(err)
	}
	text, err := render.Marshal(out, "", "")
	return textResult(text, r.failed), json.RawMessage(text), err
}

func textResult(text string, isError bool) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: isError}
}
