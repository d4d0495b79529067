// Package mcp serves a cluster to an agent over the Model Context Protocol.
//
// It has no commands of its own. Reads and changes go through [Commands] and the
// site's gate, on a restricted cluster. What it adds are plans that wait for a
// person's answer, and bounds on what a call may cost and return.
//
// The tools are listed in tools.go, and the changes that an agent may plan in actions.go.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// callsAtOnce bounds the load that an eager agent puts on the login node and the BMCs.
const callsAtOnce = 2

// Commands is the command tree, as far as an agent may use it. Its methods are
// called concurrently.
type Commands interface {
	// Reads lists the commands that Read runs.
	Reads() []string
	// Read runs a read command, and refuses any other. The format is that of its -o.
	Read(ctx context.Context, r Request) (render.Result, render.Format, error)
	// Plan takes a change command as far as its question.
	Plan(ctx context.Context, r Request) (Change, error)
	// Line is what the operator would type to run a command with the server's configuration.
	Line(contextName string, args ...string) string
	// Trace opens the span of a call, with the operator's event log and export
	// listening. With an empty traceparent, the span continues the trace of the
	// process, or else begins a new trace.
	Trace(ctx context.Context, traceparent string) (_ context.Context, finish func(error), _ error)
}

// A Request is a command line, and the cluster to run it on.
type Request struct {
	Site *cluster.Cluster
	Args []string
	Note func(line string)
	// RunID is the id that a rolling run gets, if the command is one.
	RunID string
}

// A Change has passed the gate, and waits for a yes.
type Change struct {
	Preview change.Preview
	Apply   func(context.Context, change.Confirm) (render.Result, error)
	// Began is nil unless the change is a rolling run. It is closed once that run has its journal.
	Began <-chan struct{}
}

// Options configure the server.
type Options struct {
	Cluster  cluster.Options
	Commands Commands
	// PlanTTL is how long a plan can be applied.
	PlanTTL time.Duration
	// ClientAsks leaves it to the client to get a person's approval of apply_plan.
	ClientAsks bool
	Version    string
	// Tools are those of the program. They have passed [CheckTools].
	Tools []Tool
	// Report tells the operator of a failure that the agent cannot mend, such as a panic. Calls come one
	// at a time.
	Report func(error)
}

// A server holds what all calls share.
type server struct {
	Options
	// lifetime ends when the server is told to stop, which ends every call.
	lifetime context.Context
	clusters *clusterCache
	plans    planStore
	pages    pageStore
	// runs are the rolling runs that go on beyond their calls. They are interrupted when runsLifetime ends.
	runs         sync.WaitGroup
	runsLifetime context.Context
	// turns holds one value for each call that is at work.
	turns chan struct{}
	// reporting is held around Report.
	reporting sync.Mutex
}

// report calls Report, for which calls and runs take turns.
func (s *server) report(err error) {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	s.Report(err)
}

// Serve speaks the protocol on the two streams until the client closes its stream or
// ctx ends. It returns only when every call has returned and every run has been
// interrupted, so that each change has its audit record.
func Serve(ctx context.Context, in io.Reader, out io.Writer, o Options) (err error) {
	s := &server{
		Options:  o,
		lifetime: ctx,
		clusters: &clusterCache{options: o.Cluster},
		turns:    make(chan struct{}, callsAtOnce),
	}
	defer func() { err = errors.Join(err, s.clusters.close()) }()
	protocol, err := s.newProtocol(ctx)
	if err != nil {
		return err
	}

	// Calls have traces of their own, so they get none of the values of ctx.
	serving, stop := context.WithCancel(context.Background())
	defer s.runs.Wait()
	defer stop()
	s.runsLifetime = serving
	detach := context.AfterFunc(ctx, stop)
	defer detach()

	replies := &replyWriter{out: out}
	err = protocol.Run(serving, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: replies})
	// A client may leave at any time, even in the middle of a call. That is no failure.
	if err == nil || replies.clientGone.Load() || isEOF(err) {
		return nil
	}
	return fmt.Errorf("serving MCP: %w", err)
}

// isEOF reports whether the client's stream ended. The SDK does not always wrap io.EOF.
func isEOF(err error) bool {
	return errors.Is(err, io.EOF) || strings.HasSuffix(err.Error(), ": EOF")
}

// newProtocol returns the SDK's server with all tools. It opens the cluster, so that a
// bad configuration shows at the start.
func (s *server) newProtocol(ctx context.Context) (*sdk.Server, error) {
	ignoreNote := func(string) {}
	site, release, err := s.clusters.acquire(ctx, reuseIfUnchanged, ignoreNote)
	if err != nil {
		return nil, err
	}
	defer release()
	program := &sdk.Implementation{Name: "clusterctl", Version: s.Version}
	protocol := sdk.NewServer(program, &sdk.ServerOptions{
		Instructions: fmt.Sprintf(instructions, site.Name()),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	protocol.AddReceivingMiddleware(s.trackCalls)
	s.addTools(protocol, site.Cluster)
	return protocol, nil
}

// A replyWriter writes to the client, and notices when the client has stopped reading.
// That may happen before the client closes the server's input.
type replyWriter struct {
	out        io.Writer
	clientGone atomic.Bool
}

func (r *replyWriter) Write(p []byte) (int, error) {
	n, err := r.out.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		r.clientGone.Store(true)
	}
	return n, err
}

// Close does nothing, because the stream belongs to the caller of Serve.
func (*replyWriter) Close() error { return nil }
