package tunnel

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// sshFailures are what ssh says when a host was not reached, trusted or logged in to.
var sshFailures = []string{
	"ssh: ",
	"Host key verification failed",
	"Permission denied (",
	"Too many authentication failures",
	"Connection closed by",
	"Connection reset by",
	"Connection timed out",
	"Unable to negotiate",
	"kex_exchange_identification",
}

// usageExit is the exit status of sshuttle for a wrong argument.
const usageExit = 2

// explain words the error of a start that failed, with the help of the tunnel's log.
func (c *Client) explain(t Tunnel, err error) error {
	text, _ := os.ReadFile(c.file(t.Name, logSuffix)) // without the log there is less to say
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range slices.Backward(lines) {
		if isSSHFailure(line) {
			return fault.Mark(sshError(t, line), fault.ErrNotSent)
		}
	}

	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited:
	case len(lines) == 0:
		err = fmt.Errorf("%w; it needs sudo here, and Python on %s", err, t.Remote.Hostname())
	case exit.ExitCode() == usageExit:
		err := fault.Errorf(fault.Usage, "the tunnel %s: %s", t.Name, lines[len(lines)-1])
		return fault.Mark(err, fault.ErrNotSent)
	default:
		err = fmt.Errorf("%w: %s", err, lines[len(lines)-1])
	}
	return fmt.Errorf("the tunnel %s: sshuttle failed: %w; its messages are in syslog: journalctl -t sshuttle",
		t.Name, err)
}

func isSSHFailure(line string) bool {
	return slices.ContainsFunc(sshFailures, func(failure string) bool { return strings.Contains(line, failure) })
}

// sshError returns the error for a line in which ssh says why it failed.
func sshError(t Tunnel, line string) error {
	if !strings.HasPrefix(line, "Host key") {
		return fault.Errorf(fault.Unreachable, "the tunnel %s: no login to %s: %s", t.Name, t.Destination(), line)
	}
	err := fault.Errorf(fault.Unreachable,
		"the tunnel %s: the host key of %s is not trusted; run: clusterctl hostkey verify %[2]s",
		t.Name, t.Remote.Hostname())
	return fault.Mark(err, fault.ErrTrust)
}
