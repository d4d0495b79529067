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

// A client posts batches of spans to a collector. It sends each batch once, because
// a command does not stay to retry.
type client struct {
	http     http.Client
	endpoint *url.URL
	header   http.Header
	compress bool
	failure  atomic.Pointer[error] // the error of the first batch that failed
}

func (*client) Start(context.Context) error { return nil }
func (*client) Stop(context.Context) error  { return nil }

// UploadTraces posts a batch. It keeps an error in c.failure and returns nil, because
// the SDK would print a returned error across the display.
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
		body, err = gzipped(body)
		if err != nil {
			return errors.New("cannot compress the spans")
		}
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

func gzipped(data []byte) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}
