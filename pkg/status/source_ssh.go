package status

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// askLogins logs in to each node, and fills [Node.SSH].
func (c *collector) askLogins(ctx context.Context) {
	options := fanout.Options{Name: "ssh", Limit: c.shell.Limit}
	for _, r := range fanout.Map(ctx, c.set, options, c.logIn) {
		c.nodes[r.Node].SSH = loginReading(r.Value, r.Err)
	}
}

// logIn logs in to one node. The time limit starts only when it is the node's turn.
func (c *collector) logIn(ctx context.Context, name string) (Login, error) {
	target := c.shell.Target(name)
	var login Login
	err := c.inTurn(ctx, target, func(runner transport.Runner) error {
		return c.clock.bound(ctx, func(ctx context.Context) error {
			var err error
			login, err = runLoginScript(ctx, runner, target, c.clock.remoteTimeout(c.shell.Timeout))
			return err
		})
	})
	return login, err
}

// inTurn calls work when it is the target's turn. Once a jump host has failed, the nodes behind
// one are not tried. Each would wait out its timeout.
func (c *collector) inTurn(ctx context.Context, target transport.Target, work func(transport.Runner) error) error {
	needsJump := len(target.Via) > 0
	if failure := c.jumpFailure.Load(); failure != nil && needsJump {
		return *failure
	}
	err := c.site.InTurn(ctx, work)
	if needsJump && errors.Is(err, sshclient.ErrJumpHost) {
		c.jumpFailure.Store(&err)
	}
	return err
}

// loginScript prints the uptime, and then the address of each network card, bonded cards too.
const loginScript = `cat /proc/uptime || exit
cat /sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr 2>/dev/null || true`

func runLoginScript(
	ctx context.Context,
	runner transport.Runner,
	target transport.Target,
	timeout time.Duration,
) (Login, error) {
	command := transport.Script(loginScript)
	command.Timeout = timeout
	out, err := transport.Output(ctx, runner, target, "cat", command)
	// The cause lacks the program and the host, so that nodes which fail alike have equal errors.
	if cause := errors.Unwrap(err); cause != nil {
		return Login{}, cause
	}
	if err != nil {
		return Login{}, err
	}
	return parseLogin(string(out))
}

// parseLogin reads what loginScript has printed.
func parseLogin(output string) (Login, error) {
	uptime, cards, _ := strings.Cut(output, "\n")
	word, _, _ := strings.Cut(uptime, " ")
	seconds, err := strconv.ParseFloat(word, 64)
	if err != nil {
		return Login{}, errors.New("/proc/uptime does not start with a number")
	}
	return Login{State: SSHWorks, Uptime: time.Duration(seconds * float64(time.Second)), cards: cards}, nil
}

// loginReading turns the outcome of a login into a reading. A failed login is an answer too. The
// reading has an error only if the failure says nothing about the node.
func loginReading(login Login, err error) Reading[Login] {
	if err == nil {
		return reading(login, nil)
	}
	class := fault.Of(err)
	if class == fault.Usage || class == fault.Interrupted || errors.Is(err, sshclient.ErrJumpHost) {
		return reading(Login{}, err)
	}
	return reading(Login{State: failedState(err), Err: err}, nil)
}

// failedState says how far a login got that has failed with err.
func failedState(err error) SSHState {
	commandFailed := fault.Of(err) == fault.Failed && !errors.Is(err, fault.ErrTimeout)
	switch {
	case errors.Is(err, fault.ErrTrust):
		return SSHUntrusted
	case errors.Is(err, fault.ErrAuth), commandFailed:
		return SSHDenied
	case strings.Contains(err.Error(), "connection refused"): // a jump host and OpenSSH pass on only the words
		return SSHClosed
	}
	return SSHSilent
}
