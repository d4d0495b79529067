package ipmi

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// What ipmitool says on stderr when it fails.
var (
	saidWrongPassword = regexp.MustCompile(`(?i)RAKP 2 HMAC is invalid|unauthorized name|invalid user name` +
		`|Activate Session (command failed|error)`)
	saidWrongKey    = regexp.MustCompile(`RAKP 4 message has invalid integrity check value`)
	saidNoPrivilege = regexp.MustCompile(`(?i)(unauthorized|invalid) role|Set Session Privilege Level to \w+ failed: ` +
		`|privilege level (exceeds|requested)`)
	saidNoSession = regexp.MustCompile(`Unable to establish (IPMI|LAN)`)
	saidRefused   = regexp.MustCompile(`(?m)(?: failed|rsp=0x[0-9a-f]+\)): (.+)$`)
	saidNoAnswer  = regexp.MustCompile(`(?i)Unable to (set|send|get)|no response`)
)

// askIpmitool submits a job, and returns the lines that ipmitool printed. A job without a
// cipher suite gets the one that works. The name of the request is for messages.
func (l *toolLink) askIpmitool(name string, j *job) ([]string, error) {
	if err := l.config.checkKeyForIpmitool(); err != nil {
		return nil, err
	}
	if j.suite == 0 {
		suite, err := l.suite(ipmitoolProgram)
		if err != nil {
			return nil, err
		}
		j.suite = suite
	}
	j.config = l.config
	l.worker.submit(j)
	if j.err == nil && j.exit != 0 {
		return nil, l.explainIpmitool(name, j)
	}
	return j.stdout, j.err
}

// explainIpmitool returns the error of a job whose ipmitool has failed.
func (l *toolLink) explainIpmitool(name string, j *job) error {
	said := strings.Join(j.stderr, "\n")
	err := l.ipmitoolExitError(j.exit, said)
	noSession := saidNoSession.MatchString(said)
	switch {
	case isNotExecutable(j.exit):
		return notSent(err)
	case strings.Contains(said, "Address lookup for"):
		return l.config.unresolvedError()
	case noSession && saidWrongKey.MatchString(said):
		return l.config.wrongKeyError()
	case noSession && saidNoPrivilege.MatchString(said):
		return l.config.privilegeError()
	case noSession && saidWrongPassword.MatchString(said):
		return l.config.wrongPasswordError()
	case noSession && strings.Contains(said, "Error in open session response"):
		return suiteError{errors.New("it takes neither cipher suite 3 nor 17")}
	case noSession && strings.Contains(said, "RAKP"):
		return notSent(unreachable(err))
	case noSession:
		return noService(l.config.noAnswerError())
	case saidRefused.MatchString(said):
		return &refusal{request: name, reason: saidRefused.FindStringSubmatch(said)[1]}
	case saidNoAnswer.MatchString(said):
		err = l.config.noAnswerError()
	}
	if j.changes {
		return outcomeUnknown(unreachable(err))
	}
	return err
}

func (l *toolLink) ipmitoolExitError(exit int, said string) error {
	return &transport.ExitError{Program: "ipmitool", Host: l.tools.Target.Hostname(), Exit: exit, Said: said}
}

// askIpmitoolForBytes is askIpmitool for a job that prints bytes in hexadecimal.
func (l *toolLink) askIpmitoolForBytes(name string, j *job) ([]byte, error) {
	lines, err := l.askIpmitool(name, j)
	var data []byte
	for _, line := range lines {
		if part, err := hex.DecodeString(strings.ReplaceAll(line, " ", "")); err == nil {
			data = append(data, part...)
		}
	}
	return data, err
}

// ipmitoolStatus reports whether the power is on.
func (l *toolLink) ipmitoolStatus(suite int) (bool, error) {
	// Only -v tells a wrong password from a silent BMC.
	args := []string{"-v", "chassis", "power", "status"}
	lines, err := l.askIpmitool("power status", &job{suite: suite, args: args})
	switch {
	case err != nil:
		return false, err
	case slices.Contains(lines, "Chassis Power is on"):
		return true, nil
	case slices.Contains(lines, "Chassis Power is off"):
		return false, nil
	}
	firstLines := lines[:min(3, len(lines))]
	return false, fmt.Errorf("ipmitool printed no power state: %s", strings.Join(firstLines, "; "))
}

func (l *toolLink) ipmitoolControl(c Control, admit func(context.Context) error) error {
	args := []string{"chassis", "power", c.word}
	lines, err := l.askIpmitool("power "+c.word, &job{args: args, changes: true, admit: admit})
	if err != nil {
		return err
	}
	if !anyContains(lines, "Chassis Power Control") {
		return outcomeUnknown(fault.Errorf(fault.Unreachable, "ipmitool did not confirm the action: %q", lines))
	}
	return nil
}

func (l *toolLink) Raw(_ context.Context, r Request) ([]byte, error) {
	args := []string{"raw", fmt.Sprintf("0x%02x", r.group), fmt.Sprintf("0x%02x", r.command)}
	for _, b := range r.data {
		args = append(args, fmt.Sprintf("0x%02x", b))
	}
	j := &job{args: args, changes: r.changes, admit: r.admit}
	if r.secret {
		j.args = []string{"exec", "/dev/stdin"}
		j.input = strings.Join(args, " ")
	}
	return l.askIpmitoolForBytes(r.name, j)
}

// records returns the sensor repository, which is empty if the BMC refuses to give it.
func (l *toolLink) records() ([]record, error) {
	dump, err := l.askIpmitoolForBytes("sensor records", &job{args: []string{"sdr", "dump"}, dump: true})
	if fault.Of(err) >= fault.Unreachable {
		return nil, err
	}
	return parseRecords(dump), nil
}

// Events takes the log in binary, since ipmitool's text has no severities.
func (l *toolLink) Events(context.Context) ([]Event, error) {
	dump, err := l.askIpmitoolForBytes("event log", &job{args: []string{"sel", "writeraw"}, dump: true})
	if err != nil || len(dump) == 0 {
		return nil, err
	}
	records, err := l.records()
	if err != nil {
		return nil, err
	}
	var events []Event
	for entry := range slices.Chunk(dump, eventSize) {
		event, err := parseEvent(entry, records)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

func (l *toolLink) Sensors(context.Context) ([]Sensor, error) {
	lines, err := l.askIpmitool("sensors", &job{args: []string{"sensor"}})
	if err != nil {
		return nil, err
	}
	// Only the states of discrete sensors need the repository to be put into words.
	var records []record
	if anyContains(lines, "discrete") {
		records, err = l.records()
	}
	return parseSensors(lines, records), err
}

func anyContains(lines []string, text string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) })
}
