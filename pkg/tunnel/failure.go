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
	"ssh: ", "Host key verification failed", "Permission denied (", "Too many authentication failures",
	"Connection closed by", "Connection reset by", "Connection timed out", "Unable to negotiate", "kex_exchange_identification",
}

func (c *Client) explain(t Tunnel, err error) error {
	text, _ := os.ReadFile(c.file(t.Name, logSuffix)) // without it there is less to say
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range slices.Backward(lines) {
		if !slices.ContainsFunc(sshFailures, func(failure string) bool { return strings.Contains(line, failure) }) {
			continue
		}
		if strings.HasPrefix(line, "Host key") {
			return fault.Mark(fault.Errorf(fault.Unreachable, "the tunnel %s: the host key of %s is not trusted; run: clusterctl hostkey verify %[2]s",
				t.Name, t.Remote.Hostname()), fault.ErrTrust, fault.ErrNotSent)
		}
		return fault.Mark(fault.Errorf(fault.Unreachable, "the tunnel %s: no login to %s: %s", t.Name, t.Destination(), line), fault.ErrNotSent)
	}
	const usageExit = 2
	exit, ok := errors.AsType[*exec.ExitError](err)
	if ok && exit.ExitCode() == usageExit && len(lines) > 0 {
		return fault.Errorf(fault.Usage, "the tunnel %s: %s", t.Name, lines[len(lines)-1])
	}
	if ok && len(lines) > 0 {
		err = fmt.Errorf("%w: %s", err, lines[len(lines)-1])
	} else if ok {
		err = fmt.Errorf("%w; it needs sudo here, and Python on %s", err, t.Remote.Hostname())
	}
	return fmt.Errorf("the tunnel %s: sshuttle failed: %w; its messages are in syslog: journalctl -t sshuttle", t.Name, err)
}
