package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// client posts batches of spans, each once: a command does not stay to retry.
type client struct {
	http     http.Client
	endpoint *url.URL
	header   http.Header
	compress bool
	failure  atomic.Pointer[error] // the first
}

func (*client) Start(context.Context) error { return nil }
func (*client) Stop(context.Context) error  { return nil }

// UploadTraces keeps its error, which the SDK would print across the display.
func (c *client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	if err := c.post(ctx, spans); err != nil {
		c.failure.CompareAndSwap(nil, &err)
	}
	return nil
}

func (c *client) post(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// TracesData has the wire format of the export request, whose package needs gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	header := c.header.Clone()
	header.Set("Content-Type", "application/x-protobuf")
	if c.compress {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write(body); errors.Join(err, w.Close()) != nil {
			return errors.New("cannot compress the spans")
		}
		body = packed.Bytes()
		header.Set("Content-Encoding", "gzip")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	answer, err := c.http.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a token
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, 64<<10) // lets the connection be used again
	if answer.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", answer.Status)
	}
	return nil
}
