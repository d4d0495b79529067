// Package mcp serves a cluster to an AI agent over the Model Context Protocol, as the command
// "clusterctl mcp serve" does, with tools of your own beside the built-in ones.
//
// Make a [Server] with [New], give it tools from [Read] and [Plan], and call [Server.Serve].
//
// Your tools are held to the same rules as the others. They get a cluster that is
// [cluster.Options.Restricted] to the site's hosts. A result has at most 16 KiB, and is paged beyond
// that. A change is made only by the tool apply_plan, after the user has confirmed it.
package mcp

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/command"
	server "github.com/clusterctl/clusterctl/cli/internal/mcp"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Options configure a [Server].
type Options struct {
	// Cluster says which site to serve. It needs the files of a configuration, even with an Inventory.
	// The server sets Restricted and RequireAudit, never uses Prompt, and gives the agent what would
	// go to Note. Force and DryRun are refused.
	Cluster cluster.Options
	// PlanTTL is how long a plan can be applied. Zero means 10 minutes.
	PlanTTL time.Duration
	// ClientAsks trusts the client to get a person's approval of each apply_plan. Without it the
	// server puts its own question to the user, through the client.
	ClientAsks bool
	// Stderr is told what the agent cannot mend, such as a panic, or a run that has stopped. Nil discards that.
	Stderr io.Writer
}

// A Server has the built-in tools, and those that were added.
type Server struct {
	options Options
	tools   []server.Tool
}

// New checks the options. It reads no configuration yet.
func New(o Options) (*Server, error) {
	switch {
	case o.Cluster.Force || o.Cluster.DryRun:
		return nil, fault.Errorf(fault.Usage, "an agent gets neither Force nor DryRun; leave them out of the cluster's options")
	case o.PlanTTL < 0:
		return nil, fault.Errorf(fault.Usage, "PlanTTL is negative; leave it zero for 10 minutes")
	}
	o.PlanTTL = cmp.Or(o.PlanTTL, 10*time.Minute)
	return &Server{options: o}, nil
}

// AddTools adds tools. Call it before [Server.Serve]. If a name is taken or malformed, or if a tool's
// arguments have no JSON schema, it adds none.
func (s *Server) AddTools(tools ...Tool) error {
	all := slices.Clone(s.tools)
	for _, tool := range tools {
		all = append(all, tool.tool)
	}
	if err := server.CheckTools(all); err != nil {
		return err
	}
	s.tools = all
	return nil
}

// Serve speaks the protocol with one client, usually on stdin and stdout. It returns nil when the client
// closes its stream, and an error when ctx ends. By then every call has returned, and a reboot or
// repair that was still going on has been interrupted and can be resumed.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	streams := command.Env{Stdin: in, Stdout: out, Stderr: s.options.Stderr}
	return command.ServeAgent(ctx, streams, server.Options{
		Cluster:    s.options.Cluster,
		PlanTTL:    s.options.PlanTTL,
		ClientAsks: s.options.ClientAsks,
		Tools:      s.tools,
	})
}
