package otlp_test

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/hex"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/clusterctl/clusterctl/cli/internal/otlp"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/progress/eventlog"
)

const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT"

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

type collector struct {
	mu       sync.Mutex
	request  *http.Request
	resource map[string]string
	parents  map[string]string // by span
	traces   map[string]bool
}

func newCollector() *collector {
	return &collector{resource: map[string]string{}, parents: map[string]string{}, traces: map[string]bool{}}
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, _ = gzip.NewReader(body)
	}
	var data tracepb.TracesData
	raw, err := io.ReadAll(body)
	if err != nil || proto.Unmarshal(raw, &data) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.request = r
	for _, group := range data.ResourceSpans {
		for _, a := range group.Resource.Attributes {
			c.resource[a.Key] = a.Value.GetStringValue()
		}
		for _, span := range group.ScopeSpans[0].Spans {
			c.parents[hex.EncodeToString(span.SpanId)] = hex.EncodeToString(span.ParentSpanId)
			c.traces[hex.EncodeToString(span.TraceId)] = true
		}
	}
}

// export runs a fan-out, and returns the parent of each span as the events gave it.
func export(t *testing.T, env environment, trace eventlog.Trace, patience time.Duration) (map[string]string, error) {
	t.Helper()
	parents := map[string]string{}
	ctx, finish, err := otlp.Export(t.Context(), env.get, trace, func() string { return "v1.2.3" })
	require.NoError(t, err)
	ctx = progress.With(ctx, func(e progress.Event) {
		parents[e.Span.String()] = ""
		if cmp.Or(e.Parent, trace.Parent) != 0 {
			parents[e.Span.String()] = cmp.Or(e.Parent, trace.Parent).String()
		}
	})
	fanout.Map(ctx, nodeset.MustParse("exe[1-20]"), fanout.Options{}, func(context.Context, string) (bool, error) { return true, nil })
	waiting, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	return parents, finish(waiting)
}

func TestSpansArriveWithTheLogsIDs(t *testing.T) {
	for _, parent := range []string{"", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"} {
		c := newCollector()
		trace := eventlog.JoinTrace(parent, "")
		server := httptest.NewServer(c)
		parents, err := export(t, environment{endpoint: server.URL + "/"}, trace, time.Minute)
		server.Close()
		require.NoError(t, err)
		assert.Len(t, parents, 21)
		assert.Equal(t, parents, c.parents)
		assert.Equal(t, map[string]bool{trace.ID.String(): true}, c.traces)
		assert.Equal(t, "/v1/traces", c.request.URL.Path)
		assert.Equal(t, "application/x-protobuf", c.request.Header.Get("Content-Type"))
		assert.Subset(t, c.resource, map[string]string{"service.name": "clusterctl", "service.version": "v1.2.3"})
	}
}

func TestStandardVariables(t *testing.T) {
	c := newCollector()
	server := httptest.NewTLSServer(c)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	_, err := export(t, environment{
		endpoint:                             server.URL + "/other",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": server.URL + "/mine",
		"OTEL_EXPORTER_OTLP_CERTIFICATE":     authority,
		"OTEL_EXPORTER_OTLP_HEADERS":         "authorization=Bearer%20a=b, tenant = hpc",
		"OTEL_EXPORTER_OTLP_COMPRESSION":     "gzip",
		"OTEL_SERVICE_NAME":                  "nightly",
		"OTEL_RESOURCE_ATTRIBUTES":           "site=north",
	}, eventlog.JoinTrace("", ""), time.Minute)
	server.Close()
	require.NoError(t, err)
	assert.Len(t, c.parents, 21)
	assert.Equal(t, "/mine", c.request.URL.Path)
	assert.Subset(t, c.request.Header, http.Header{"Authorization": {"Bearer a=b"}, "Tenant": {"hpc"}, "Content-Encoding": {"gzip"}})
	assert.Subset(t, c.resource, map[string]string{"service.name": "nightly", "site": "north"})
}

func TestNothingListensWithoutAUsableEndpoint(t *testing.T) {
	const loopback = "http://127.0.0.1:1"
	for _, c := range []struct {
		env     environment
		problem string
	}{
		{environment{}, ""},
		{environment{endpoint: loopback, "OTEL_SDK_DISABLED": "TRUE"}, ""},
		{environment{endpoint: loopback, "OTEL_TRACES_EXPORTER": "none"}, ""},
		{environment{endpoint: "127.0.0.1:1"}, "must be a URL"},
		{environment{endpoint: loopback, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "only http/protobuf"},
		{environment{endpoint: loopback, "OTEL_EXPORTER_OTLP_HEADERS": "hunter2"}, "HEADERS must read"},
		{environment{endpoint: loopback, "OTEL_EXPORTER_OTLP_TIMEOUT": "5s"}, "milliseconds"},
		{environment{endpoint: loopback, "OTEL_EXPORTER_OTLP_CERTIFICATE": os.DevNull}, "no PEM"},
	} {
		ctx, finish, err := otlp.Export(t.Context(), c.env.get, eventlog.JoinTrace("", ""), nil)
		assert.Equal(t, t.Context(), ctx)
		assert.NoError(t, finish(ctx))
		if c.problem == "" {
			assert.NoError(t, err)
		} else if assert.ErrorContains(t, err, c.problem) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestDeadCollectors(t *testing.T) {
	released := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-released }))
	defer silent.Close()
	defer close(released)
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	gone := httptest.NewServer(nil)
	gone.Close()

	for url, want := range map[string]string{silent.URL: "did not answer in time", refusing.URL: "404", gone.URL: "refused"} {
		patience := time.Minute
		if url == silent.URL { // with no limit on a request, only this can end the wait
			patience = 100 * time.Millisecond
		}
		env := environment{endpoint: url + "/hunter2", "OTEL_EXPORTER_OTLP_TIMEOUT": "0"}
		_, err := export(t, env, eventlog.JoinTrace("", ""), patience)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
