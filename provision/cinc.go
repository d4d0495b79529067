package provision

import (
	"cmp"
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/cinc"
)

// Cinc is the configuration client of the nodes, run without a server. Nothing that it
// changes on a node is ever killed: the Timeout of its Shell only ends the wait.
type Cinc struct {
	Shell
	// Binary is the client. Empty is cinc-solo.
	Binary string
	// ConfigPath is the solo configuration. Empty is /etc/cinc/solo.rb. A node that lacks NAME.rb
	// may have CHEF_RECIPE_URL and CHEF_RUN_LIST in NAME instead, and ConfigPath may name such a file.
	ConfigPath string
}

// A Solo configuration says where a node gets its cookbooks, and which it runs.
type Solo struct {
	// URL is that of the archive. What [Cinc.Show] returns has no password or query.
	URL     string
	RunList []string
}

func (c *Cinc) client() cinc.Client {
	return cinc.Client{
		Runner:     c.Runner,
		Timeout:    c.Timeout,
		Binary:     cmp.Or(c.Binary, "cinc-solo"),
		ConfigPath: cmp.Or(c.ConfigPath, "/etc/cinc/solo.rb"),
	}
}

// Show reads the solo configuration of each node. A node that has none gets the zero Solo.
func (c *Cinc) Show(ctx context.Context, nodes nodeset.Set) fanout.Results[Solo] {
	options := fanout.Options{Name: "read the cinc configuration", Limit: c.Limit}
	return fanout.Map(ctx, nodes, options, func(ctx context.Context, node string) (Solo, error) {
		config, err := c.client().Read(ctx, c.target(node))
		return Solo(config), err
	})
}

// PlanConfig plans to replace the solo configuration, and the attributes file with
// the run list if there is one. A file of variables keeps its format and its other lines. A URL
// with a password or a query travels on stdin, and only the file's owner can read it.
func (c *Cinc) PlanConfig(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
	solo Solo,
) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	config := cinc.Config(solo)
	if err := config.Check(); err != nil {
		return nil, err
	}
	request := change.Request{Verb: "configure cinc on", Nodes: nodes}
	return c.plan(ctx, gate, request, c.client().WriteTask(config))
}

// PlanRun plans to run the client, for as long as it takes. A run list replaces that of each node
// for this run only.
func (c *Cinc) PlanRun(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
	runList ...string,
) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	if err := cinc.CheckRunList(runList); err != nil {
		return nil, err
	}
	request := change.Request{Verb: "run cinc on", Nodes: nodes}
	return c.plan(ctx, gate, request, c.client().RunTask(runList))
}

// plan puts a task behind the gate.
func (c *Cinc) plan(
	ctx context.Context,
	gate change.Gate,
	request change.Request,
	task cinc.Task,
) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	type executions = fanout.Results[fanout.Execution]
	job := fanout.Job{
		Options:  fanout.Options{Name: strings.TrimSuffix(request.Verb, " on"), Limit: c.Limit, Timeout: task.Wait},
		Argv:     []string{c.client().Binary}, // the task replaces this with its own command
		Target:   c.Target,
		RunToEnd: true,
	}
	prepare := func(_ context.Context, nodes nodeset.Set) (change.Work[executions], error) {
		return change.Work[executions]{
			Actions: []change.Action{{Nodes: nodes, Via: c.Via, Text: task.Text}},
			Do: func(ctx context.Context) (executions, error) {
				results := fanout.Exec(ctx, task, nodes, job)
				return results, results.Err()
			},
		}, nil
	}
	return change.Prepare(ctx, gate, request, prepare)
}

// prepareRun prepares the stage of a workflow that runs the client with each node's own run list.
func (c *Cinc) prepareRun(_ context.Context, nodes nodeset.Set) (Step, error) {
	client := c.client()
	task := client.RunTask(nil)
	shell := c.Shell
	shell.Runner = task
	command := transport.Command{Argv: []string{client.Binary}, RunToEnd: true}
	return shell.step(nodes, client.Binary, task.Text, command), nil
}

// ShellCommand is the client's interactive shell, with the solo configuration: for
// /opt/cinc/bin/cinc-solo, /opt/cinc/bin/cinc-shell.
func (c *Cinc) ShellCommand() []string { return c.client().ShellArgv() }
