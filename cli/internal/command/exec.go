package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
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
	Template    bool          `help:"Fill in {name}, {host}, {address}, {bmc}, {rack}, {index} and {attr.NAME} for each node"`
	Local       bool          `help:"Run the command on this machine, once for each node; implies --template"`
	Glob        bool          `help:"Expand patterns in arguments that start with / or ~/, whatever the program"`
	Timeout     timeout       `placeholder:"D" help:"End the command on a node after this long, or none (default: fanout.commandTimeout, which is none)"`
	Confirm     bool          `help:"Ask first"`
	Diff        bool          `help:"Like --dedup, with smaller groups as a diff against the largest"`
	FailedOnly  bool          `help:"Print nothing for nodes that succeeded"`
	Stream      bool          `help:"Print lines as they arrive, holding none"`
	OutputDir   nonBlank      `placeholder:"DIR" help:"Write DIR/NODE/stdout, stderr and status, with no size limit"`
	Batch       count         `placeholder:"N" help:"Go through the nodes at most N at a time, stopping after a batch with a failure"`
	Pause       time.Duration `placeholder:"D" help:"Wait this long between batches"`
	MaxFailures *int          `placeholder:"N" help:"Go on until more than N nodes have failed"`

	// promptNodes are the nodes of a prompt, which are selected only once.
	promptNodes nodeset.Set
}

func (*execCommand) Usage() string { return "[SET] [flags] -- COMMAND [ARGUMENT...]" }

func (*execCommand) Help() string {
	return `Every argument arrives as it is; for pipes, variables and redirections use --script.
With -b, or --dedup, nodes with the same output and ending share one block.
A command that takes the node down, such as reboot, is refused where jobs run.
Ctrl-C stops the waiting, but not what already runs on the nodes.`
}

func (*execCommand) Examples() string {
	return `# Which nodes differ?
clusterctl exec -n @compute -b -- uname -r
clusterctl exec 'exe[1-4]' --script 'df -h / | tail -n 1'
# Values of each node, on the node and on this machine
clusterctl exec 'exe[1-4]' --template -- echo '{name} is in rack {rack}'
clusterctl exec 'exe[1-4]' --local -- echo 'https://{bmc}/'
# Sixteen at a time, stopping after a batch in which one failed
clusterctl exec -n @compute -r --batch 16 -- systemctl restart slurmd
# A prompt, for chasing a fault
clusterctl exec -n @compute -b -i`
}

// check refuses flags that do not go together.
func (c *execCommand) check(s *session) error {
	if err := c.checkCommand(s); err != nil {
		return err
	}
	switch {
	case c.Stdin && c.Confirm && !s.Yes && !s.DryRun:
		return usagef("with --stdin the question of --confirm cannot be answered; give -y")
	case (c.Stdin || c.Interactive) && isClosed(s.env.Stdin):
		return usagef("nothing was sent, since stdin is closed; pipe or redirect something into it")
	case c.isGrouped(s) && (c.Stream || c.OutputDir != ""):
		return usagef("--dedup and --diff compare whole outputs, which --stream and --output-dir do not hold")
	case c.Stream && (c.FailedOnly || !s.format.ForPeople()):
		return usagef(
			"--stream prints lines before it knows their ending, so it goes with neither --failed-only nor -o %s", s.Output)
	case c.Local && (c.reach().User != "" || c.reach().ViaSlurm):
		return usagef("--local runs the command here, so it goes with none of -r, -u and --via slurm; for root, give --sudo")
	case c.Pause > 0 && c.Batch == 0:
		return usagef("--pause is the time between batches; give --batch too")
	}
	return nil
}

// isGrouped reports whether nodes with equal output are to share one block.
func (c *execCommand) isGrouped(s *session) bool { return s.Dedup || c.Diff }

// job returns the job that the flags describe, without its input and output.
func (c *execCommand) job() fanout.Job {
	job := fanout.Job{
		Options: fanout.Options{Timeout: time.Duration(c.Timeout), Pause: c.Pause},
		Argv:    c.words(),
		Glob:    c.Glob && c.Script == "",
		Dir:     string(c.OutputDir),
	}
	if c.Batch > 0 {
		job.Batch = int(c.Batch)
		job.StopAfter = 1
	}
	if c.MaxFailures != nil {
		job.StopAfter = *c.MaxFailures + 1
	}
	return job
}

func (c *execCommand) hosts(ctx context.Context, s *session) (*cluster.Cluster, nodeset.Set, error) {
	if !c.promptNodes.IsEmpty() {
		return s.opened, c.promptNodes, nil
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

	if !c.Local && c.Script == "" {
		s.notePlaceholders(c.argv, c.Template)
	}
	job := c.job()
	if c.Stdin {
		job.Stdin, err = readStdin(ctx, s, readPayload)
		if err != nil {
			return pending{}, err
		}
	}
	out := &execOutput{
		grouped:    c.isGrouped(s) && s.format.ForPeople(),
		diff:       c.Diff,
		failedOnly: c.FailedOnly,
	}
	if !out.grouped {
		job.OnResult = out.showResult
	}
	if c.Stream {
		job.OnLine = out.showLine
		job.OnLongLine = out.showLongLine
	}

	checks := site.Checks().With(c.jobCheck(site), c.Reinstall)
	access := c.reach()
	access.Template = c.Template
	access.Local = c.Local
	plan, err := site.PlanExecWith(ctx, nodes, access, job, checks)
	if _, lacksInput := errors.AsType[*cluster.EmptyStdinError](err); lacksInput {
		err = fmt.Errorf("%w; give --stdin to pass yours on, or feed it within the script", err)
	}
	p, err := planned(plan, err, func(results execResults) render.Result {
		s.subject = plan.Preview().Subject
		s.hints = c.hints(job, results)
		return out.final(results)
	})
	if err != nil {
		return pending{}, err
	}
	p.unasked = !c.Confirm
	return out.attach(p), nil
}

// hints returns advice on the usual mistakes behind the failures.
func (c *execCommand) hints(job fanout.Job, results execResults) []string {
	const commandNotFound = fanout.ExitError(127)
	var anyExited, anyNotFound, anyNotTried bool
	for _, r := range results {
		if exit, ok := errors.AsType[fanout.ExitError](r.Err); ok {
			anyExited = true
			anyNotFound = anyNotFound || exit == commandNotFound
		}
		if fanout.EndingOf(r.Err) == fanout.NotTried {
			anyNotTried = true
		}
	}

	var hints []string
	isQuotedLine := len(job.Argv) == 1 && strings.ContainsAny(job.Argv[0], " \t|;")
	if isQuotedLine && anyNotFound {
		hints = append(hints, "the command is one word with spaces; leave out the quotes, or give it with --script")
	}
	if anyNotFound && !c.Local && isScriptHere(job.Argv[0]) {
		hints = append(hints, transport.Quote(job.Argv[0])+" is a script of this machine; to run it on the nodes, give it with --file")
	}
	isExpanded := job.Glob || transport.OnlyReads(job.Argv[0])
	firstPattern := slices.IndexFunc(c.argv, transport.HasGlob)
	if firstPattern > 0 && c.File == "" && !isExpanded && anyExited {
		hints = append(hints, transport.Quote(c.argv[firstPattern])+" was passed as it is; --glob expands it on the node")
	}
	if c.MaxFailures == nil && anyNotTried {
		hints = append(hints, "a batch with a failure stops the rest; --max-failures N allows N")
	}
	return hints
}

// isScriptHere reports whether this machine has a file of that name which --file would take.
func isScriptHere(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, err := cluster.ReadScriptFile(path)
	return err == nil
}
