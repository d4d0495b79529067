package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A jq program can loop and allocate without end, and the server has to outlive it.
const (
	maxRenderTime   = 20 * time.Second
	maxRenderMemory = 256 << 20
)

type commandInput struct {
	Args []string `json:"args" jsonschema:"The words after clusterctl, one an element; no shell reads them"`
}

type commandOutput struct {
	quotation
	Output   string `json:"output"`
	ExitCode int    `json:"exitCode" jsonschema:"0 all is well, 1 a host said no or a check found a fault, 2 a bad request, 3 a host was not reached"`
	remarks
	// text is what the pages are made of, if Output is too long for one.
	text commandText
}

// readCommand is the tool read_command.
func readCommand(ctx context.Context, c *call, in commandInput) (*commandOutput, error) {
	result, format, err := c.read(ctx, in.Args...)
	out := &commandOutput{}
	if result.Foreign {
		out.quotation = foreign
	}
	nothingToShow := result.Value == nil && result.Table == nil && result.Text == nil
	if nothingToShow && err != nil {
		return nil, err
	}

	printed, printErr := c.print(ctx, result, format)
	out.Output = printed.text()
	out.text = printedLines{body: out.Output, truncated: printed.full}
	out.needsPages = printed.full
	mayNeedPages := printed.full || escapedSize(out.Output) > maxResult/2
	if mayNeedPages && printErr == nil {
		if out.text, printErr = c.divisible(ctx, result, format, printed); printErr != nil {
			return nil, errors.Join(printErr, err)
		}
	}
	if lines, ok := out.text.(printedLines); ok && lines.truncated {
		out.Truncated = true
		const advice = `name fewer nodes, or pick fields with "-o" "jq=PROGRAM"`
		c.note(fmt.Sprintf("the output stops at %d MiB; %s", maxOutput>>20, advice))
	}
	err = errors.Join(printErr, err)
	out.ExitCode = fault.Of(err).ExitCode()
	out.failed = err != nil && out.Output == ""
	return out, err
}

// print renders a result, as far as maxOutput goes. That the buffer is full is no error.
func (c *call) print(ctx context.Context, result render.Result, format render.Format) (*cappedBuffer, error) {
	ctx, stop := withRenderLimits(ctx)
	defer stop()
	output := &cappedBuffer{}
	renderer := render.New(format, render.Output{
		Stdout:          output,
		Stderr:          NoteWriter(c.note),
		EscapeStrings:   true,
		HideCredentials: result.Foreign,
	})
	err := renderer.Finish(ctx, result)
	switch {
	case output.full:
		return output, nil
	case ctx.Err() != nil:
		return output, context.Cause(ctx)
	}
	return output, err
}

// errTooCostly ends a rendering that has taken too much time or memory.
var errTooCostly = fault.Errorf(fault.Usage,
	"the output took too much time or memory; name fewer nodes, or simplify the jq program")

// withRenderLimits returns a context that ends when rendering has taken too much time or memory.
func withRenderLimits(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	// The garbage of a large result may double the heap before it is collected.
	limit := 2*heapSize() + maxRenderMemory
	deadline := time.Now().Add(maxRenderTime)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-time.After(10 * time.Millisecond):
				if now.After(deadline) || heapSize() > limit {
					cancel(errTooCostly)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// heapSize returns the bytes of all objects on the heap, including garbage.
func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// A cappedBuffer keeps up to maxOutput bytes. A write beyond that fails, which stops the renderer.
type cappedBuffer struct {
	kept []byte
	full bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	n := min(len(p), maxOutput-len(b.kept))
	b.kept = append(b.kept, p[:n]...)
	b.full = n < len(p)
	if b.full {
		return n, errors.New("the output is too long")
	}
	return n, nil
}

// text returns what was kept. Text that was cut ends with a whole line if it has one,
// so that half a name does not pass for a node.
func (b *cappedBuffer) text() string {
	if end := bytes.LastIndexByte(b.kept, '\n'); b.full && end >= 0 {
		return string(b.kept[:end+1])
	}
	return strings.ToValidUTF8(string(b.kept), "")
}

// A NoteWriter takes the place of stderr, and turns each line into a note. Every write
// must hold whole lines.
type NoteWriter func(line string)

func (note NoteWriter) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		line = strings.TrimSuffix(line, "\n")
		note(strings.TrimPrefix(line, "clusterctl: "))
	}
	return len(p), nil
}
