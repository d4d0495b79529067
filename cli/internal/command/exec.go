package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

type execCommand struct {
	setAndCommand
	reachFlags
	jobFlags
	armedFlags
	Interactive bool          `short:"i" help:"Read scripts line by line, and run each over connections that stay open"`
	Stdin       bool          `help:"Read stdin to its end, then give it to every node"`
	Glob        bool          `help:"Expand patterns in arguments that start with / or ~/, whatever the program"`
	Timeout     timeout       `placeholder:"D" help:"End the command on a node after this long, or none (default: fanout.commandTimeout, which is none)"`
	Confirm     bool          `help:"Ask first"`
	Dedup       bool          `short:"b" help:"Print one block for nodes with the same output and ending"`
	Diff        bool          `help:"Like --dedup, with smaller groups as a diff against the largest"`
	FailedOnly  bool          `help:"Print nothing for nodes that succeeded"`
	Stream      bool          `help:"Print lines as they arrive, holding none"`
	OutputDir   nonBlank      `placeholder:"DIR" help:"Write DIR/NODE/stdout, stderr and status, with no size limit"`
	Batch       count         `placeholder:"N" help:"Go through the nodes at most N at a time, stopping after a batch with a failure"`
	Pause       time.Duration `placeholder:"D" help:"Wait this long between batches"`
	MaxFailures *int          `placeholder:"N" help:"Go on until more than N nodes have failed"`

	// chosen, once set, replaces the expression.
	chosen nodeset.Set
}

func (*execCommand) Usage() string { return "[SET] [flags] -- COMMAND [ARGUMENT...]" }

func (*execCommand) Help() string {
	return `Every argument arrives as it is; for pipes, variables and redirections use --script.
A command that takes the node down, such as reboot, is refused where jobs run.
Ctrl-C stops the waiting, but not what already runs on the nodes.`
}

func (*execCommand) Examples() string {
	return `# Which nodes differ?
clusterctl exec -n @compute -b -- uname -r
clusterctl exec 'exe[1-4]' --script 'df -h / | tail -n 1'
# Sixteen at a time, stopping after a batch in which one failed
clusterctl exec -n @compute -r --batch 16 -- systemctl restart slurmd
# A prompt, for chasing a fault
clusterctl exec -n @compute -b -i`
}

func (c *execCommand) check(s *session) error {
	if err := c.checkCommand(s); err != nil {
		return err
	}
	switch grouped := c.Dedup || c.Diff; {
	case c.Stdin && c.Confirm && !s.Yes && !s.DryRun:
		return usagef("with --stdin the question of --confirm cannot be answered; give -y")
	case (c.Stdin || c.Interactive) && isClosed(s.env.Stdin):
		return usagef("nothing was sent, since stdin is closed; pipe or redirect something into it")
	case grouped && (c.Stream || c.OutputDir != ""):
		return usagef("--dedup and --diff compare whole outputs, which --stream and --output-dir do not hold")
	case c.Stream && (c.FailedOnly || !s.format.ForPeople()):
		return usagef("--stream prints lines before it knows their ending, so it goes with neither --failed-only nor -o %s", s.Output)
	case c.Pause > 0 && c.Batch == 0:
		return usagef("--pause is the time between batches; give --batch too")
	}
	return nil
}

func (c *execCommand) job() fanout.Job {
	job := fanout.Job{Argv: c.words(), Dir: string(c.OutputDir), Options: fanout.Options{Timeout: time.Duration(c.Timeout), Pause: c.Pause}}
	job.Glob = c.Glob && c.Script == ""
	if c.Batch > 0 {
		job.Batch, job.StopAfter = int(c.Batch), 1
	}
	if c.MaxFailures != nil {
		job.StopAfter = *c.MaxFailures + 1
	}
	return job
}

func (c *execCommand) hosts(ctx context.Context, s *session) (*cluster.Cluster, nodeset.Set, error) {
	if !c.chosen.IsEmpty() {
		return s.opened, c.chosen, nil
	}
	return s.hosts(ctx, c.nodeSet())
}

func (c *execCommand) Plan(ctx context.Context, s *session) (pending, error) {
	if err := c.check(s); err != nil {
		return pending{}, err
	}
	site, nodes, err := c.hosts(ctx, s)
	if err != nil {
		return pending{}, err
	}
	job := c.job()
	if c.Stdin {
		if job.Stdin, err = readStdin(ctx, s, readPayload); err != nil {
			return pending{}, err
		}
	}
	out := &execOutput{execCommand: c, grouped: (c.Dedup || c.Diff) && s.format.ForPeople()}
	if !out.grouped {
		job.OnResult = out.result
	}
	if c.Stream {
		job.OnLine = out.line
	}
	checks := site.Checks().With(c.jobCheck(site), c.Reinstall)
	plan, err := site.PlanExecWith(ctx, nodes, c.reach(), job, checks)
	if _, lacksInput := errors.AsType[*cluster.EmptyStdinError](err); lacksInput {
		err = fmt.Errorf("%w; give --stdin to pass yours on, or feed it within the script", err)
	}
	p, err := planned(plan, err, func(results execResults) render.Result {
		s.subject = plan.Preview().Subject
		s.hints = c.hints(job, results)
		return out.final(results)
	})
	apply := p.apply
	p.unasked = !c.Confirm
	p.apply = func(ctx context.Context, confirm change.Confirm, part func(render.Result)) (render.Result, error) {
		out.part = part
		return apply(ctx, confirm, part)
	}
	return p, err
}

func (c *execCommand) hints(job fanout.Job, results execResults) []string {
	exited := func(matches func(fanout.ExitError) bool) bool {
		return slices.ContainsFunc(results, func(r execResult) bool {
			exit, ok := errors.AsType[fanout.ExitError](r.Err)
			return ok && matches(exit)
		})
	}
	var hints []string
	if len(job.Argv) == 1 && strings.ContainsAny(job.Argv[0], " \t|;") && exited(func(e fanout.ExitError) bool { return e == 127 }) {
		hints = append(hints, "the command is one word with spaces; leave out the quotes, or give it with --script")
	}
	expanded := job.Glob || transport.OnlyReads(job.Argv[0])
	if i := slices.IndexFunc(c.argv, transport.HasGlob); i > 0 && !expanded && exited(func(fanout.ExitError) bool { return true }) {
		hints = append(hints, transport.Quote(c.argv[i])+" was passed as it is; --glob expands it on the node")
	}
	if c.MaxFailures == nil && slices.ContainsFunc(results, func(r execResult) bool { return fanout.EndingOf(r.Err) == fanout.NotTried }) {
		hints = append(hints, "a batch with a failure stops the rest; --max-failures N allows N")
	}
	return hints
}
