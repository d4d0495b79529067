package render

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

type query struct {
	code *gojq.Code
	// elementwise is set for a program like .[] | ..., which can run on one
	// element of a list at a time.
	elementwise bool
}

// compile gives the program no environment, no modules and no further input.
func compile(program string) (*query, error) {
	if strings.TrimSpace(program) == "" {
		return nil, fault.Errorf(fault.Usage, "-o jq= needs a program, such as jq='.[].name'")
	}
	parsed, err := gojq.Parse(program)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fault.Errorf(fault.Usage, "the jq program, column %d: %w", max(1, syntax.Offset-len(syntax.Token)+1), err)
	}
	var code *gojq.Code
	if err == nil {
		code, err = gojq.Compile(parsed)
	}
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "the jq program: %w", err)
	}
	first := parsed
	for first.Op == gojq.OpPipe && len(first.Patterns) == 0 && len(first.FuncDefs) == 0 {
		first = first.Left
	}
	fields, iterates := strings.CutPrefix(first.String(), ".[]")
	return &query{
		code:        code,
		elementwise: iterates && !strings.ContainsAny(fields, ` [("$`) && !strings.Contains(program, "halt"),
	}, nil
}

func plain(value any) (decoded any, err error) {
	decoder, err := decoderOf(value)
	if err == nil {
		err = decoder.Decode(&decoded)
	}
	return decoded, err
}

func (r *Renderer) jqWhole(ctx context.Context, value any) error {
	input, err := plain(value)
	if err != nil {
		return err
	}
	return r.jq(ctx, input)
}

func (r *Renderer) jqElement(ctx context.Context, value any) error {
	if r.format.query.elementwise {
		return r.jqWhole(ctx, []any{value})
	}
	element, err := plain(value)
	if object, ok := element.(map[string]any); ok {
		r.share(object)
	}
	r.gathered = append(r.gathered, element)
	return err
}

// share makes equal texts, such as the output of many nodes, one in memory.
func (r *Renderer) share(object map[string]any) {
	if r.strings == nil {
		r.strings = map[string]string{}
	}
	for key, value := range object {
		if text, ok := value.(string); ok {
			if r.strings[text] == "" {
				r.strings[text] = text
			}
			object[key] = r.strings[text]
		}
	}
}

func (r *Renderer) jqGathered(ctx context.Context) error {
	return r.jq(ctx, append([]any{}, r.gathered...))
}

func (r *Renderer) jq(ctx context.Context, input any) error {
	for results := r.format.query.code.RunWithContext(ctx, input); r.printer.err == nil; {
		result, more := results.Next()
		if !more {
			break
		}
		switch result := result.(type) {
		case *gojq.HaltError:
			if result.Value() == nil {
				return nil
			}
			return fault.Errorf(fault.Usage, "the jq program: %w", result)
		case error:
			return cmp.Or(ctx.Err(), fault.Errorf(fault.Usage, "the jq program: %w", result))
		case string:
			r.printer.write(r.bare(result), "\n")
		default:
			text, _ := gojq.Marshal(result) // it encodes all that jq can make
			r.printer.write(escapeUnsafe(string(text)), "\n")
		}
	}
	return nil
}
