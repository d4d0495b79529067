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

// unknownNamesScript prints those of the names on its stdin that do not resolve. getent
// exits 2 for such a name.
const unknownNamesScript = `while read -r name; do getent ahosts "$name" >/dev/null; [ $? != 2 ] || echo "$name"; done`

var (
	// configQuoter escapes a value for FreeIPMI's configuration file.
	configQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `#`, `\#`)
	// saidUnknownName finds the name in ipmipower's complaint that it does not resolve.
	saidUnknownName = regexp.MustCompile(`getaddrinfo\(\) (\S+): `)
)

// runIpmipower does jobs that differ only in their hosts.
func (t *Tools) runIpmipower(ctx context.Context, jobs []*job) {
	if len(jobs) == 0 {
		return
	}
	hosts := hostlist(jobs)
	if len(hosts) > maxHostlist {
		half := len(jobs) / 2
		t.runIpmipower(ctx, jobs[:half])
		t.runIpmipower(ctx, jobs[half:])
		return
	}

	command := t.ipmipowerCommand(jobs[0], hosts, len(jobs))
	output, err := transport.Output(ctx, t.Runner, t.Target, "ipmipower", command)
	if exit, ok := errors.AsType[*transport.ExitError](err); ok && len(output) == 0 {
		// One name that does not resolve stops ipmipower before it has sent anything.
		if rest := t.failUnresolved(ctx, jobs, exit.Said); len(rest) < len(jobs) {
			t.runIpmipower(ctx, rest)
			return
		}
		if isNotExecutable(exit.Exit) {
			err = notSent(err)
		}
	}

	answers := parseIpmipower(string(output))
	for _, j := range jobs {
		if answer, ok := answers[j.config.Host]; ok {
			j.stdout = []string{answer}
		} else {
			j.err = t.noResultError(j, "ipmipower", err)
		}
	}
}

// parseIpmipower returns the answers by host. It ignores a last line that was cut off.
func parseIpmipower(output string) map[string]string {
	answers := map[string]string{}
	for line := range strings.Lines(output) {
		host, answer, found := strings.Cut(line, ": ")
		if found && strings.HasSuffix(line, "\n") {
			answers[host] = cutLine(answer)
		}
	}
	return answers
}

// failUnresolved fails the jobs whose hosts do not resolve, if ipmipower has complained of
// one. It returns the other jobs.
func (t *Tools) failUnresolved(ctx context.Context, jobs []*job, complaint string) []*job {
	match := saidUnknownName.FindStringSubmatch(complaint)
	if match == nil {
		return jobs
	}
	unknown := append(t.unknownHosts(ctx, jobs), match[1])
	var rest []*job
	for _, j := range jobs {
		if slices.Contains(unknown, j.config.Host) && net.ParseIP(j.config.Host) == nil {
			j.err = j.config.unresolvedError()
		} else {
			rest = append(rest, j)
		}
	}
	return rest
}

// unknownHosts returns the jobs' hosts that do not resolve where the programs run.
func (t *Tools) unknownHosts(ctx context.Context, jobs []*job) []string {
	var hosts strings.Builder
	for _, j := range jobs {
		hosts.WriteString(j.config.Host + "\n")
	}
	command := transport.Script(unknownNamesScript)
	command.Stdin = strings.NewReader(hosts.String())
	command.Timeout = time.Minute
	// If getent fails, each unknown name only costs another run of ipmipower.
	output, _ := transport.Output(ctx, t.Runner, t.Target, "getent", command)
	return strings.Fields(string(output))
}

// hostlist writes the jobs' addresses as ipmipower's --hostname takes them.
func hostlist(jobs []*job) string {
	var addresses []string
	for _, j := range jobs {
		addresses = append(addresses, j.config.address())
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	plain := strings.Join(addresses, ",")
	if strings.Contains(plain, ":") {
		return plain // FreeIPMI cannot tell a range from an IPv6 address in brackets
	}
	set, err := nodeset.Of(addresses...)
	if err != nil {
		return plain
	}
	return set.Hostlist()
}

// ipmipowerCommand returns the command that does the job j on hostCount hosts.
func (t *Tools) ipmipowerCommand(j *job, hosts string, hostCount int) transport.Command {
	timeout := max(j.config.Timeout, time.Second)
	resend := min(timeout/2, resendAfter)
	if j.changes || !j.config.mayResendLogin() {
		resend = timeout - time.Millisecond // resending cannot be turned off, only put off
	}
	args := []string{
		t.Ipmipower,
		"--config-file", "/dev/stdin",
		"--hostname", hosts,
		"--" + j.power,
		"--session-timeout", strconv.FormatInt(timeout.Milliseconds(), 10),
		"--retransmission-timeout", strconv.FormatInt(resend.Milliseconds(), 10),
	}
	if j.config.V15 {
		args = append(args, "--driver-type", "LAN")
	} else {
		args = append(args, "--driver-type", "LAN_2_0", "--cipher-suite-id", strconv.Itoa(j.suite))
		// The workaround names the privilege when the session opens, as ipmitool does.
		args = append(args, "--workaround-flags", "opensesspriv")
	}
	if t.Fanout > 0 {
		args = append(args, "--fanout", strconv.Itoa(t.Fanout))
	}
	username := configQuoter.Replace(j.config.Username)
	password := configQuoter.Replace(j.config.Password.Reveal())
	settings := fmt.Sprintf("username \"%s\"\npassword \"%s\"\n", username, password)
	settings += "privilege-level " + strings.TrimSuffix(j.config.Privilege, "istrator") + "\n" // FreeIPMI says admin
	if key, _ := j.config.key(); len(key) > 0 {
		settings += fmt.Sprintf("k_g 0x%x\n", key)
	}

	// cat makes a new pipe, since the one from sshd cannot be opened as /dev/stdin.
	command := transport.Script(withSbin+`cat | "$@"`, args...)
	command.Stdin = strings.NewReader(settings)
	command.Timeout = time.Minute + time.Duration(hostCount)*timeout
	return command
}

// askIpmipower submits a job, and returns ipmipower's answer for this BMC. The usual
// failures come back as errors.
func (l *toolLink) askIpmipower(j *job) (string, error) {
	j.config = l.config
	l.worker.submit(j)
	if j.err != nil {
		return "", j.err
	}
	switch answer := j.stdout[0]; {
	case answer == "connection timeout":
		return "", noService(l.config.noAnswerError())
	case strings.HasPrefix(answer, "password "), answer == "username invalid":
		return "", l.config.wrongPasswordError()
	case answer == "k_g invalid":
		return "", l.config.wrongKeyError()
	case strings.HasPrefix(answer, "privilege level cannot be obtained"):
		return "", l.config.privilegeError()
	case strings.Contains(answer, "timeout") && j.changes:
		return "", outcomeUnknown(l.config.noAnswerError())
	case strings.Contains(answer, "timeout"):
		return "", l.config.noAnswerError()
	case answer == "invalid hostname":
		return "", l.config.unresolvedError()
	default:
		return answer, nil
	}
}

// ipmipowerStatus reports whether the power is on.
func (l *toolLink) ipmipowerStatus(suite int) (bool, error) {
	answer, err := l.askIpmipower(&job{power: "stat", suite: suite})
	switch {
	case err != nil:
		return false, err
	case answer == "on":
		return true, nil
	case answer == "off":
		return false, nil
	case answer == "BMC error", strings.HasPrefix(answer, "cipher suite"):
		return false, suiteError{fmt.Errorf("ipmipower says: %s", answer)}
	default:
		return false, fault.Errorf(fault.Unreachable,
			"no session with %s: ipmipower says: %s", l.config.address(), answer)
	}
}

func (l *toolLink) ipmipowerControl(c Control, admit func(context.Context) error) error {
	answer, err := l.askIpmipower(&job{power: c.word, suite: l.suites[ipmipowerProgram], changes: true, admit: admit})
	if err != nil {
		return err
	}
	if answer != "ok" {
		return &refusal{request: "power " + c.word, reason: "ipmipower says: " + answer}
	}
	return nil
}
