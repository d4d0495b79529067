package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// remarks are the fields that the output of every tool embeds.
type remarks struct {
	Notes  []string `json:"notes,omitempty"`
	Errors []string `json:"errors,omitempty"`
	paging
	// failed marks the output as an error, although it still has something to say.
	failed bool
	// needsPages says that the output's own fields lack a part of it, so that it is divided however short it is.
	needsPages bool
}

func (r *remarks) getRemarks() *remarks { return r }

// An outputPointer is a pointer to a tool's output, which is a struct that embeds remarks.
type outputPointer[Out any] interface {
	*Out
	getRemarks() *remarks
}

// A followUp is an input that continues the trace of an earlier call.
type followUp interface {
	traceparent(*server) string
}

// addTool registers a tool. The function run may return an output, an error, or both.
// It returns neither if it has set the call's question.
func addTool[In, Out any, P outputPointer[Out]](
	protocol *sdk.Server,
	tool *sdk.Tool,
	run func(context.Context, *call, In) (P, error),
) {
	if tool.InputSchema == nil {
		tool.InputSchema = inputSchema[In]()
	}
	tool.OutputSchema = outputSchema[Out]()
	handle := func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		c := ctx.Value(callKey{}).(*call)
		// This may be the second run within the call, which brings the answer.
		c.request = request
		c.question = nil
		c.onUnanswered = nil
		parent := ""
		if later, ok := any(in).(followUp); ok {
			parent = later.traceparent(c.server)
		}

		var out P
		err := c.perform(ctx, parent, func(ctx context.Context) error {
			var err error
			out, err = run(ctx, c, in)
			// The tools that plan and apply record all their refusals themselves.
			if tool.Annotations.ReadOnlyHint && errors.Is(err, fault.ErrForbidden) {
				return c.refuse(ctx, &plan{id: newID(), verb: tool.Name}, err)
			}
			return err
		})
		if panicked, ok := errors.AsType[*fanout.PanicError](err); ok {
			c.report(panicked)
		}
		switch {
		case out != nil:
			return c.outputResult(out, out.getRemarks(), err)
		case err != nil:
			return errorResult(err), nil, nil
		}
		return c.question, nil, nil
	}
	sdk.AddTool(protocol, tool, handle)
}

// outputResult adds the call's notes and the tool's error to the remarks of out. It returns out, or
// else its first page, both as JSON and as text, because some clients show a model only the text.
func (c *call) outputResult(out any, r *remarks, toolErr error) (*sdk.CallToolResult, any, error) {
	c.mu.Lock()
	notes := slices.Clone(c.notes)
	c.mu.Unlock()
	r.Notes = shortLines(hideCredentials(notes), maxRemarks)
	if toolErr != nil {
		r.Errors = errorLines(toolErr)
	}

	// The output of a command divides itself, and its renderer has hidden the credentials.
	content, isCommand := out.(rows)
	text, err := documentOf(out, isForeign(out) && !isCommand)
	if err == nil && (r.needsPages || len(text) > maxResult) {
		if !isCommand {
			content = newDocument(text, maxResult)
		}
		text, err = c.pages.firstPage(content)
	}
	if err != nil {
		return errorResult(errors.Join(toolErr, err)), nil, nil
	}
	result := textResult(text)
	result.IsError = r.failed
	return result, json.RawMessage(text), nil
}

// errorResult returns the result of a call that has only an error to show.
func errorResult(err error) *sdk.CallToolResult {
	result := textResult(strings.Join(errorLines(err), "\n"))
	result.IsError = true
	return result
}

func textResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// cutError bounds the text of a result that is only an error. That of the SDK may quote all arguments.
func cutError(result sdk.Result) {
	toolResult, ok := result.(*sdk.CallToolResult)
	if !ok || toolResult == nil || toolResult.StructuredContent != nil {
		return
	}
	for _, content := range toolResult.Content {
		if text, ok := content.(*sdk.TextContent); ok && len(text.Text) > maxResult {
			text.Text = cutToFit(text.Text, maxResult)
		}
	}
}
