package fanout

import (
	"encoding/json"
	"io"
	"iter"
	"log/slog"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of the error as Err. A failure also has its
// [fault.Class] as Class, and as Delivery the text of [fault.Delivery] if there is one.
func (r Result[T]) MarshalJSON() ([]byte, error) { return encodeResult(r.untyped()) }

// LogValue gives the node, its value, the time taken and the text of any error.
func (r Result[T]) LogValue() slog.Value { return logResult(r.untyped()) }

// LogValue sums the results up, so that a thousand nodes take one short line. It gives the
// nodes that succeeded, and if there are any, those that failed and why.
func (rs Results[T]) LogValue() slog.Value { return logOutcomes(rs.Errors()) }

// An untypedResult lets one copy of the code encode the results of all types.
type untypedResult struct {
	Node  string
	Value any
	Took  time.Duration
	err   error
}

func (r Result[T]) untyped() untypedResult {
	return untypedResult{Node: r.Node, Value: r.Value, Took: r.Took, err: r.Err}
}

func encodeResult(r untypedResult) ([]byte, error) {
	encoded := struct {
		untypedResult
		Err      string `json:",omitempty"`
		Class    string `json:",omitempty"`
		Delivery string `json:",omitempty"`
	}{untypedResult: r}
	if r.err != nil {
		encoded.Err = fault.Text(r.err)
		encoded.Class = fault.Of(r.err).String()
		encoded.Delivery = fault.Text(fault.Delivery(r.err))
	}
	return json.Marshal(encoded)
}

func logResult(r untypedResult) slog.Value {
	attributes := []slog.Attr{
		slog.String("node", r.Node),
		slog.Any("value", r.Value),
		slog.Duration("took", r.Took),
	}
	if r.err != nil {
		attributes = append(attributes, slog.String("error", fault.Text(r.err)))
	}
	return slog.GroupValue(attributes...)
}

func logOutcomes(outcomes iter.Seq2[string, error]) slog.Value {
	var succeeded []string
	for node, err := range outcomes {
		if err == nil {
			succeeded = append(succeeded, node)
		}
	}
	attributes := []slog.Attr{slog.String("ok", nodeset.OfValid(succeeded...).String())}
	if err := errorOf(outcomes); err != nil {
		attributes = append(attributes, slog.String("failed", failedOf(outcomes).String()), slog.String("error", fault.Text(err)))
	}
	return slog.GroupValue(attributes...)
}

// LogValue gives the exit code and the sizes of the output. The output itself stays out
// of a log, since it may be long or secret.
func (e Execution) LogValue() slog.Value {
	return slog.GroupValue(
		slog.Int("exitCode", e.ExitCode),
		slog.Int64("stdoutBytes", e.Stdout.Len()),
		slog.Int64("stderrBytes", e.Stderr.Len()),
	)
}

// MarshalText returns the whole output, so that JSON has it as a string.
func (o Output) MarshalText() ([]byte, error) {
	text := make([]byte, o.Len())
	_, err := io.ReadFull(o.Reader(), text)
	return text, err
}
