package ipmi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// maxHostlist stays below what one argument can hold.
const maxHostlist = 100 << 10

var (
	configQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `#`, `\#`)
	badName      = regexp.MustCompile(`getaddrinfo\(\) (\S+): `)
)

// runIpmipower does jobs that differ only in their hosts.
func (t *Tools) runIpmipower(ctx context.Context, jobs []*job) {
	hosts := hostlist(jobs)
	if len(hosts) > maxHostlist {
		t.runIpmipower(ctx, jobs[:len(jobs)/2])
		t.runIpmipower(ctx, jobs[len(jobs)/2:])
		return
	}
	output, err := transport.Output(ctx, t.Runner, t.Target, "ipmipower", t.ipmipowerCommand(jobs[0], hosts, len(jobs)))
	answers := map[string]string{}
	for line := range strings.Lines(string(output)) {
		if host, answer, ok := strings.Cut(line, ": "); ok && strings.HasSuffix(line, "\n") {
			answers[host] = cut(answer)
		}
	}
	if exit, ok := errors.AsType[*transport.ExitError](err); ok && len(output) == 0 {
		// One name that does not resolve stops it before it has sent anything.
		if match := badName.FindStringSubmatch(exit.Said); match != nil {
			if rest := t.dropUnresolved(ctx, jobs, match[1]); len(rest) < len(jobs) {
				if len(rest) > 0 {
					t.runIpmipower(ctx, rest)
				}
				return
			}
		}
		if exit.Exit == 126 || exit.Exit == 127 {
			err = fault.Mark(err, fault.ErrNotSent)
		}
	}
	for _, j := range jobs {
		if answer, ok := answers[j.config.Host]; ok {
			j.stdout = []string{answer}
		} else {
			t.lost(j, "ipmipower", err)
		}
	}
}

// dropUnresolved fails the jobs of the name that ipmipower stumbled over, and of
// any others like it, and returns the rest.
func (t *Tools) dropUnresolved(ctx context.Context, jobs []*job, name string) []*job {
	var names strings.Builder
	for _, j := range jobs {
		names.WriteString(j.config.Host + "\n")
	}
	// getent exits 2 for an unknown name. Without it, each costs another run.
	command := transport.Script(`while read -r name; do getent ahosts "$name" >/dev/null; [ $? != 2 ] || echo "$name"; done`)
	command.Stdin, command.Timeout = strings.NewReader(names.String()), time.Minute
	output, _ := transport.Output(ctx, t.Runner, t.Target, "getent", command)
	unknown := append(strings.Fields(string(output)), name)
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool {
		if slices.Contains(unknown, j.config.Host) && net.ParseIP(j.config.Host) == nil {
			j.err = j.config.unresolved()
		}
		return j.err != nil
	})
}

func hostlist(jobs []*job) string {
	var addresses []string
	for _, j := range jobs {
		addresses = append(addresses, j.config.address())
	}
	slices.Sort(addresses)
	plain := strings.Join(slices.Compact(addresses), ",")
	// FreeIPMI cannot tell a range from an IPv6 address in brackets.
	if set, err := nodeset.Of(strings.Split(plain, ",")...); err == nil && !strings.Contains(plain, ":") {
		return set.Hostlist()
	}
	return plain
}

func (t *Tools) ipmipowerCommand(j *job, hosts string, count int) transport.Command {
	timeout := max(j.config.Timeout, time.Second)
	resend := min(timeout/2, resendAfter)
	if j.changes {
		resend = timeout - time.Millisecond // it cannot be turned off, only put off
	}
	args := []string{
		t.Ipmipower, "--config-file", "/dev/stdin", "--hostname", hosts, "--" + j.power,
		"--session-timeout", strconv.FormatInt(timeout.Milliseconds(), 10),
		"--retransmission-timeout", strconv.FormatInt(resend.Milliseconds(), 10),
	}
	if j.config.V15 {
		args = append(args, "--driver-type", "LAN")
	} else {
		// The workaround names the privilege when the session opens, as ipmitool does.
		args = append(args, "--driver-type", "LAN_2_0", "--cipher-suite-id", strconv.Itoa(j.suite), "--workaround-flags", "opensesspriv")
	}
	if t.Fanout > 0 {
		args = append(args, "--fanout", strconv.Itoa(t.Fanout))
	}
	// cat makes a pipe of our own: the one from sshd cannot be opened by name.
	command := transport.Script(withSbin+`cat | "$@"`, args...)
	command.Stdin = strings.NewReader(fmt.Sprintf("username \"%s\"\npassword \"%s\"\n",
		configQuoter.Replace(j.config.Username), configQuoter.Replace(j.config.Password.Reveal())))
	command.Timeout = time.Minute + time.Duration(count)*timeout
	return command
}

// ipmipower returns the answer for this BMC, unless it is one of the usual failures.
func (l *toolLink) ipmipower(j *job) (string, error) {
	j.config = l.config
	if l.seat.ask(j); j.err != nil {
		return "", j.err
	}
	switch answer := j.stdout[0]; {
	case answer == "connection timeout":
		return "", noService(l.config.silence())
	case strings.HasPrefix(answer, "password "), answer == "username invalid":
		return "", l.config.refusedLogin()
	case strings.Contains(answer, "timeout") && j.changes:
		return "", fault.Mark(l.config.silence(), fault.ErrOutcomeUnknown)
	case strings.Contains(answer, "timeout"):
		return "", l.config.silence()
	case answer == "invalid hostname":
		return "", l.config.unresolved()
	default:
		return answer, nil
	}
}

func (l *toolLink) ipmipowerStatus(suite int) (bool, error) {
	answer, err := l.ipmipower(&job{power: "stat", suite: suite})
	switch {
	case err != nil, answer == "on", answer == "off":
		return answer == "on", err
	case answer == "BMC error", strings.HasPrefix(answer, "cipher suite"):
		return false, errSuite{fmt.Errorf("ipmipower says: %s", answer)}
	}
	return false, fault.Errorf(fault.Unreachable, "no session with %s: ipmipower says: %s", l.config.address(), answer)
}

func (l *toolLink) ipmipowerControl(c Control, admit func(context.Context) error) error {
	suite, err := l.suite(true)
	if err != nil {
		return err
	}
	answer, err := l.ipmipower(&job{power: c.word, suite: suite, changes: true, admit: admit})
	if err == nil && answer != "ok" {
		return &refusal{"power " + c.word, "ipmipower says: " + answer}
	}
	return err
}
