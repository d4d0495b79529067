package fanout

import (
	"encoding/json"
	"io"
	"log/slog"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MarshalJSON writes the fields, with the text of the error as Err. A failure also has its
// [fault.Class] as Class, and as Delivery the text of [fault.Delivery] if there is one.
func (r Result[T]) MarshalJSON() ([]byte, error) {
	type fields Result[T]
	encoded := struct {
		fields
		Err      string `json:",omitempty"`
		Class    string `json:",omitempty"`
		Delivery string `json:",omitempty"`
	}{fields: fields(r)}
	if r.Err != nil {
		encoded.Err = fault.Text(r.Err)
		encoded.Class = fault.Of(r.Err).String()
		encoded.Delivery = fault.Text(fault.Delivery(r.Err))
	}
	return json.Marshal(encoded)
}

// LogValue gives the node, its value, the time taken and the text of any error.
func (r Result[T]) LogValue() slog.Value {
	attributes := []slog.Attr{
		slog.String("node", r.Node),
		slog.Any("value", r.Value),
		slog.Duration("took", r.Took),
	}
	if r.Err != nil {
		attributes = append(attributes, slog.String("error", fault.Text(r.Err)))
	}
	return slog.GroupValue(attributes...)
}

// LogValue sums the results up, so that a thousand nodes take one short line. It gives the
// nodes that succeeded, and if there are any, those that failed and why.
func (rs Results[T]) LogValue() slog.Value {
	succeeded := rs.Nodes(func(r Result[T]) bool { return r.Err == nil })
	attributes := []slog.Attr{slog.String("ok", succeeded.String())}
	if err := rs.Err(); err != nil {
		attributes = append(attributes, slog.String("failed", rs.Failed().String()), slog.String("error", fault.Text(err)))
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
