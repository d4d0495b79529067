package status

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// askNodes logs in to each node once, and fills [Node.SSH] and [Node.Checks].
func (c *collector) askNodes(ctx context.Context) {
	if c.options.NoChecks {
		c.askLogins(ctx)
		return
	}
	runner := &loginRunner{collector: c}
	results, err := c.runChecks(ctx, runner)
	if results == nil { // the checks could not start, which must not cost the logins
		c.askLogins(ctx)
		for _, n := range c.nodes {
			n.Checks = reading(check.Report{}, err)
		}
		return
	}
	for _, r := range results {
		n := c.nodes[r.Node]
		login, loggedIn := runner.logins.Load(r.Node)
		if !loggedIn {
			n.SSH = loginReading(Login{}, r.Err)
			continue
		}
		n.SSH = reading(login.(Login), nil)
		n.Checks = reading(r.Value, r.Err)
	}
}

// runChecks runs the site's checks through the runner. It has no results if none could start.
func (c *collector) runChecks(ctx context.Context, runner transport.Runner) (fanout.Results[check.Report], error) {
	checker, err := c.site.Checker(c.options.Access)
	if err != nil {
		return nil, err
	}
	options := checker.Options()
	options.Runner = runner
	options.Fanout = fanout.Options{Limit: c.shell.Limit}
	if askSlurm := options.Slurm; askSlurm != nil {
		options.Slurm = func(ctx context.Context, nodes nodeset.Set) (map[string]check.Expected, error) {
			return withinLimit(ctx, c.clock, askSlurm, nodes)
		}
	}
	for i, each := range options.Checks {
		if each.Nodes != nil {
			options.Checks[i].Nodes = costingOnlyItsCheck(each.Nodes)
		}
	}
	checker, err = check.New(options)
	if err != nil {
		return nil, err
	}
	return checker.Run(ctx, c.set, check.Request{Timeout: c.checkTimeout()})
}

// costingOnlyItsCheck makes a mistake in a check's nodes, such as a group that is gone, leave that
// check unknown. It would otherwise stop all checks, and every faulty node would read as healthy.
func costingOnlyItsCheck(nodes func(context.Context) (nodeset.Set, error)) func(context.Context) (nodeset.Set, error) {
	return func(ctx context.Context) (nodeset.Set, error) {
		set, err := nodes(ctx)
		if fault.Of(err) == fault.Usage {
			err = fault.Errorf(fault.Failed, "%v", err)
		}
		return set, err
	}
}

// checkTimeout returns the time that the checks get after the login. By default that is their own,
// since a large GPU node may take longer than a login may, and would then fail as hung.
func (c *collector) checkTimeout() time.Duration {
	if c.options.Timeout < 0 {
		return c.shell.Timeout
	}
	return c.options.Timeout
}

// endOfLogin is the line that loginRunner prints between the two parts of a session.
const endOfLogin = "end of login"

// A loginRunner runs loginScript ahead of each command, in the same session. The clock's limit is
// for that first part alone, so a node that is slow to be checked is not taken for silent.
type loginRunner struct {
	collector *collector
	// logins has a Login for each node on which the first part has worked.
	logins sync.Map
}

func (r *loginRunner) Run(ctx context.Context, target transport.Target, command transport.Command) (int, error) {
	output := &loginOutput{rest: command.Stdout, complete: make(chan struct{})}
	command.Stdout = output
	command.Argv = transport.Script(loginScript+"\necho "+endOfLogin+"\nexec \"$@\"", command.Argv...).Argv

	var exit int
	err := r.collector.inTurn(ctx, target, func(runner transport.Runner) error {
		var err error
		exit, err = r.runSession(ctx, runner, target, command, output.complete)
		return err
	})
	if !output.isComplete {
		if err == nil {
			err = fault.Errorf(fault.Failed, "the login ran nothing (exit %d)", exit)
		}
		return exit, err
	}
	login, parseErr := parseLogin(string(output.head))
	if parseErr != nil {
		return exit, parseErr
	}
	r.logins.Store(target.Name, login)
	return exit, err
}

// runSession runs the command, and ends it if loggedIn is not closed within the clock's limit.
func (r *loginRunner) runSession(
	ctx context.Context, runner transport.Runner, target transport.Target, command transport.Command, loggedIn <-chan struct{},
) (int, error) {
	session, endSession := context.WithCancel(ctx)
	defer endSession()
	expiry := make(chan error, 1)
	go func() {
		err := r.collector.clock.bound(session, func(bounded context.Context) error {
			select {
			case <-loggedIn:
				return nil
			case <-bounded.Done():
				return bounded.Err()
			}
		})
		expiry <- err
		if err != nil {
			endSession()
		}
	}()
	exit, err := runner.Run(session, target, command)
	endSession()
	if expired := <-expiry; errors.Is(expired, fault.ErrTimeout) && fault.Of(err) == fault.Interrupted {
		return exit, expired
	}
	return exit, err
}

// A loginOutput keeps what loginScript prints, and passes on what follows.
type loginOutput struct {
	head       []byte
	rest       io.Writer
	isComplete bool
	complete   chan struct{} // is closed when isComplete is set
}

func (o *loginOutput) Write(p []byte) (int, error) {
	if o.isComplete {
		return o.rest.Write(p)
	}
	const maxHead = 1 << 20 // the addresses of 50,000 network cards
	o.head = append(o.head, p...)
	head, rest, found := bytes.Cut(o.head, []byte(endOfLogin+"\n"))
	if !found {
		if len(o.head) > maxHead {
			return 0, fault.Errorf(fault.Failed, "the login prints without end")
		}
		return len(p), nil
	}
	o.head = head
	o.isComplete = true
	close(o.complete)
	_, err := o.rest.Write(rest)
	return len(p), err
}
