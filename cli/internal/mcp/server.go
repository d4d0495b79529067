// Package mcp serves a cluster to an agent over the Model Context Protocol.
//
// It has no commands of its own. Reads and changes go through [Commands] and the
// site's gate, on a restricted cluster. What it adds are plans that wait for a
// person's answer, and bounds on what a call may cost and return.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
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
	// listening. An empty traceparent is that of the process, or begins a trace.
	Trace(ctx context.Context, traceparent string) (_ context.Context, finish func(error), _ error)
}

// A Request is a command line, and the cluster to run it on.
type Request struct {
	Site *cluster.Cluster
	Args []string
	Note func(line string)
}

// A Change has passed the gate, and waits for a yes.
type Change struct {
	Preview change.Preview
	Apply   func(context.Context, change.Confirm) (render.Result, error)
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
	// Report tells the operator of a failure that the agent cannot mend, such as a panic.
	Report func(error)
}

type server struct {
	Options
	// life ends when the server is told to stop, and so ends every call.
	life  context.Context
	sites *keeper
	plans planStore
	turns chan struct{}
}

// Serve speaks the protocol on the two streams until the client closes its own or
// ctx ends. It returns once every call has, so that each change has its record.
func Serve(ctx context.Context, in io.Reader, out io.Writer, o Options) (err error) {
	s := &server{Options: o, life: ctx, sites: &keeper{options: o.Cluster}, turns: make(chan struct{}, callsAtOnce)}
	defer func() { err = errors.Join(err, s.sites.close()) }()
	protocol, err := s.assemble(ctx)
	if err != nil {
		return err
	}
	// Calls have traces of their own, so they get none of the values of ctx.
	serving, stop := context.WithCancel(context.Background())
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	stdout := &replies{out: out}
	err = protocol.Run(serving, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: stdout})
	if err == nil || stdout.unread.Load() || errors.Is(err, io.EOF) || strings.HasSuffix(err.Error(), ": EOF") {
		return nil // the client has left, even if in the middle of a call
	}
	return fmt.Errorf("serving MCP: %w", err)
}

// replies notes when the client has closed its end, which it may do before it
// closes ours. The stream itself is the caller's to close.
type replies struct {
	out    io.Writer
	unread atomic.Bool
}

func (r *replies) Write(p []byte) (int, error) {
	n, err := r.out.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		r.unread.Store(true)
	}
	return n, err
}

func (*replies) Close() error { return nil }
