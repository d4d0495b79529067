package render

import (
	"context"
	"errors"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A query is a compiled jq program.
type query struct {
	code *gojq.Code
	// elementwise is set for a program like .[] | ..., which can run on one
	// element of a list at a time.
	elementwise bool
}

// compile compiles a jq program. The program gets no environment, no modules and
// no further input.
func compile(program string) (*query, error) {
	if strings.TrimSpace(program) == "" {
		return nil, fault.Errorf(fault.Usage, "-o jq= needs a program, such as jq='.[].name'")
	}
	parsed, err := gojq.Parse(program)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		column := max(1, syntax.Offset-len(syntax.Token)+1)
		return nil, fault.Errorf(fault.Usage, "the jq program, column %d: %w", column, err)
	}
	if err != nil {
		return nil, programError(err)
	}
	code, err := gojq.Compile(parsed)
	if err != nil {
		return nil, programError(err)
	}
	// A halt has to end the whole list, and not only the run on one element.
	elementwise := startsByIterating(parsed) && !strings.Contains(program, "halt")
	return &query{code: code, elementwise: elementwise}, nil
}

// startsByIterating reports whether the first stage of a pipeline is .[], followed
// by nothing but plain field names.
func startsByIterating(program *gojq.Query) bool {
	first := program
	for first.Op == gojq.OpPipe && len(first.Patterns) == 0 && len(first.FuncDefs) == 0 {
		first = first.Left
	}
	fields, iterates := strings.CutPrefix(first.String(), ".[]")
	return iterates && !strings.ContainsAny(fields, ` [("$`)
}

func programError(err error) error {
	return fault.Errorf(fault.Usage, "the jq program: %w", err)
}

// jqInput converts a value to the maps, slices and scalars that gojq works on.
func jqInput(value any) (any, error) {
	decoder, err := decoderOf(value)
	if err != nil {
		return nil, err
	}
	var decoded any
	err = decoder.Decode(&decoded)
	return decoded, err
}

// jqWhole runs the program on a value.
func (r *Renderer) jqWhole(ctx context.Context, value any) error {
	input, err := jqInput(value)
	if err != nil {
		return err
	}
	return r.jq(ctx, input)
}

// jqElement runs the program on one element of a list if it can. Otherwise it keeps
// the element for jqGathered.
func (r *Renderer) jqElement(ctx context.Context, element Long) error {
	input, err := jqInput(element.Object)
	if err != nil {
		return err
	}
	object, _ := input.(map[string]any)
	for key, long := range element.Texts {
		object[key] = r.printer.validText(long)
	}
	if r.format.query.elementwise {
		return r.jq(ctx, []any{input})
	}
	r.intern(object)
	r.gathered = append(r.gathered, input)
	return nil
}

// intern makes equal strings in the gathered objects, such as the output of many
// nodes, share their memory.
func (r *Renderer) intern(object map[string]any) {
	if r.interned == nil {
		r.interned = map[string]string{}
	}
	for key, value := range object {
		text, isText := value.(string)
		if !isText {
			continue
		}
		if earlier, seen := r.interned[text]; seen {
			object[key] = earlier
		} else {
			r.interned[text] = text
		}
	}
}

// jqGathered runs the program on the list of the elements that jqElement kept.
func (r *Renderer) jqGathered(ctx context.Context) error {
	if r.gathered == nil {
		r.gathered = []any{}
	}
	return r.jq(ctx, r.gathered)
}

// jq runs the program and writes each result on a line. A string is written without quotes.
func (r *Renderer) jq(ctx context.Context, input any) error {
	results := r.format.query.code.RunWithContext(ctx, input)
	for r.printer.err == nil {
		result, more := results.Next()
		if !more {
			break
		}
		switch result := result.(type) {
		case *gojq.HaltError:
			if result.Value() == nil {
				return nil
			}
			return programError(result)
		case error:
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return programError(result)
		case string:
			if r.printer.out.EscapeStrings {
				result = term.EscapeBut(result, "\t\n")
			}
			r.printer.write(result, "\n")
		default:
			text, _ := gojq.Marshal(result) // it encodes all that jq can make
			r.printer.write(escapeUnsafe(string(text)), "\n")
		}
	}
	return nil
}
