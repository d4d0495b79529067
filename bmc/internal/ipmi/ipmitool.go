package ipmi

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// readPassword takes the first line of stdin to where ipmitool -E looks.
	readPassword = withSbin + `unset IPMITOOL_PASSWORD; IFS= read -r IPMI_PASSWORD; export IPMI_PASSWORD; `

	fanScript = readPassword + `exec xargs -0 -n 1 -P "$1" sh -c "$2" sh`

	// jobScript runs one job, given as the quoted words ID DUMP COMMAND... Its lines
	// are short, so that they stay whole in the shared pipe, and start with the ID
	// and a letter: start, out, err, exit, done. If the first cannot be written,
	// nobody listens any more, and exit 255 has xargs start no further job.
	jobScript = `eval "set -- $1"; id=$1 dump=$2; shift 2; echo "$id s" || exit 255
tag() { while IFS= read -r line || [ -n "$line" ]; do printf '%s %s %.401s\n' "$id" "$1" "$line"; done; }
run() {
	[ "$dump" = true ] || { "$@"; return; }
	file=$(mktemp) || return; "$@" "$file" >/dev/null && od -An -v -tx1 "$file"; status=$?; rm -f "$file"; return $status
}
{ { said=$(run "$@" 2>&1 >&3); echo "$id x $?" >&4; printf %s "$said" | tag e >&4; } 3>&1 | tag o; } 4>&1
echo "$id d"`
)

func (t *Tools) runIpmitool(ctx context.Context, jobs []*job) {
	var input strings.Builder
	input.WriteString(jobs[0].config.Password.Reveal() + "\n")
	for id, j := range jobs {
		input.WriteString(transport.Quote(append([]string{strconv.Itoa(id), strconv.FormatBool(j.dump)}, t.ipmitoolArgs(j)...)...) + "\x00")
	}
	command := transport.Script(fanScript, strconv.Itoa(t.Limit), jobScript)
	command.Stdin, command.Timeout = strings.NewReader(input.String()), time.Duration(len(jobs)/t.Limit+1)*walkPatience
	output, err := transport.Output(ctx, t.Runner, t.Target, "ipmitool", command)

	done := map[*job]bool{}
	for line := range strings.Lines(string(output)) {
		fields := append(strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3), "", "")
		id, err := strconv.Atoi(fields[0])
		if err != nil || id < 0 || id >= len(jobs) {
			continue
		}
		switch j := jobs[id]; fields[1] {
		case "o":
			j.stdout = append(j.stdout, cut(fields[2]))
		case "e":
			j.stderr = append(j.stderr, cut(fields[2]))
		case "x":
			j.exit, _ = strconv.Atoi(fields[2]) // the shell wrote it
		case "d":
			done[j] = true
		}
	}
	for _, j := range jobs {
		if !done[j] {
			t.lost(j, "ipmitool", err)
		}
	}
}

func (t *Tools) ipmitoolArgs(j *job) []string {
	args := []string{t.Ipmitool, "-H", j.config.Host, "-p", strconv.Itoa(j.config.Port), "-U", j.config.Username, "-E"}
	if j.config.V15 {
		args = append(args, "-I", "lan")
	} else {
		args = append(args, "-I", "lanplus", "-C", strconv.Itoa(j.suite))
	}
	// With n tries of growing length, it gives up on a silent BMC after n(n+1) seconds.
	wait, tries := 1, max(1, int(math.Sqrt(j.config.Timeout.Seconds())))
	if j.changes {
		wait, tries = int(math.Ceil(j.config.Timeout.Seconds())), 1
	}
	return append(append(args, "-N", strconv.Itoa(wait), "-R", strconv.Itoa(tries)), j.args...)
}

var (
	saidWrongPassword = regexp.MustCompile(`(?i)RAKP 2 HMAC is invalid|unauthorized name|invalid user name|Activate Session (command failed|error)`)
	saidNoSession     = regexp.MustCompile(`Unable to establish (IPMI|LAN)`)
	saidRefused       = regexp.MustCompile(`(?m)(?: failed|rsp=0x[0-9a-f]+\)): (.+)$`)
	saidNoAnswer      = regexp.MustCompile(`(?i)Unable to (set|send|get)|no response`)
)

func (l *toolLink) runTool(name string, j *job) ([]string, error) {
	j.config = l.config
	if l.seat.ask(j); j.err != nil || j.exit == 0 {
		return j.stdout, j.err
	}
	said := strings.Join(j.stderr, "\n")
	var failed error = &transport.ExitError{Program: "ipmitool", Host: l.seat.crew.tools.Target.Hostname(), Exit: j.exit, Said: said}
	switch noSession := saidNoSession.MatchString(said); {
	case j.exit == 126, j.exit == 127:
		return nil, fault.Mark(failed, fault.ErrNotSent)
	case strings.Contains(said, "Address lookup for"):
		return nil, l.config.unresolved()
	case noSession && saidWrongPassword.MatchString(said):
		return nil, l.config.refusedLogin()
	case noSession && strings.Contains(said, "Error in open session response"):
		return nil, errSuite{errors.New("it takes neither cipher suite 3 nor 17")}
	case noSession && strings.Contains(said, "RAKP"):
		return nil, fault.Mark(fault.Wrap(fault.Unreachable, failed), fault.ErrNotSent)
	case noSession:
		return nil, noService(l.config.silence())
	case saidRefused.MatchString(said):
		return nil, &refusal{name, saidRefused.FindStringSubmatch(said)[1]}
	case saidNoAnswer.MatchString(said):
		failed = l.config.silence()
	}
	if j.changes {
		return nil, fault.Mark(fault.Wrap(fault.Unreachable, failed), fault.ErrOutcomeUnknown)
	}
	return nil, failed
}

func (l *toolLink) ipmitoolStatus(suite int) (bool, error) {
	// Only -v tells a wrong password from a silent BMC.
	lines, err := l.runTool("power status", &job{suite: suite, args: []string{"-v", "chassis", "power", "status"}})
	on, off := slices.Contains(lines, "Chassis Power is on"), slices.Contains(lines, "Chassis Power is off")
	if err == nil && !on && !off {
		err = fmt.Errorf("ipmitool printed no power state: %s", strings.Join(lines[:min(3, len(lines))], "; "))
	}
	return on, err
}

func (l *toolLink) ipmitool(name string, j *job) (lines []string, err error) {
	if j.suite, err = l.suite(false); err != nil {
		return nil, err
	}
	return l.runTool(name, j)
}

// binary is for a job that prints bytes in hexadecimal.
func (l *toolLink) binary(name string, j *job) ([]byte, error) {
	lines, err := l.ipmitool(name, j)
	var data []byte
	for _, line := range lines {
		if part, err := hex.DecodeString(strings.ReplaceAll(line, " ", "")); err == nil {
			data = append(data, part...)
		}
	}
	return data, err
}

func (l *toolLink) Raw(_ context.Context, r Request) ([]byte, error) {
	args := []string{"raw", "0x00"}
	for _, b := range append([]byte{r.command}, r.data...) {
		args = append(args, fmt.Sprintf("0x%02x", b))
	}
	return l.binary(r.name, &job{args: args, changes: r.changes})
}

// records returns the sensor repository, which is empty if the BMC refuses it.
func (l *toolLink) records() ([]record, error) {
	const headerSize = 5
	var sdrs []*types.SDR
	data, err := l.binary("sensor records", &job{args: []string{"sdr", "dump"}, dump: true})
	if fault.Of(err) >= fault.Unreachable {
		return nil, err
	}
	for len(data) >= headerSize {
		size := min(len(data), headerSize+int(data[headerSize-1]))
		if sdr, err := types.ParseSDR(data[:size], 0); err == nil {
			sdrs = append(sdrs, sdr)
		}
		data = data[size:]
	}
	return recordsOf(sdrs), nil
}

// Events takes the log in binary, since the text has no severities.
func (l *toolLink) Events(context.Context) ([]Event, error) {
	data, err := l.binary("event log", &job{args: []string{"sel", "writeraw"}, dump: true})
	if err != nil || len(data) == 0 {
		return nil, err
	}
	records, err := l.records()
	if err != nil {
		return nil, err
	}
	var events []Event
	for entry := range slices.Chunk(data, eventSize) {
		event, err := parseEvent(entry, records)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

func (l *toolLink) Sensors(context.Context) ([]Sensor, error) {
	lines, err := l.ipmitool("sensors", &job{args: []string{"sensor"}})
	if err != nil {
		return nil, err
	}
	var records []record
	if strings.Contains(strings.Join(lines, ""), "discrete") {
		records, err = l.records()
	}
	return parseSensors(lines, records), err
}

// parseSensors reads lines of name, value, unit, status and six rising thresholds.
func parseSensors(lines []string, records []record) (sensors []Sensor) {
	for _, line := range lines {
		f := strings.Split(line, "|")
		if len(f) < 10 {
			continue
		}
		name := strings.TrimSpace(strings.Join(f[:len(f)-9], "|"))
		f = f[len(f)-10:]
		number := func(i int) *float64 {
			if value, err := strconv.ParseFloat(strings.TrimSpace(f[i]), 64); err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
				return &value
			}
			return nil
		}
		status := strings.TrimSpace(f[3])
		if states, err := hex.DecodeString(strings.TrimPrefix(status, "0x")); err == nil && len(states) == 2 {
			var offsets []uint8
			for offset := range uint8(15) {
				if states[offset/8]>>(offset%8)&1 == 1 {
					offsets = append(offsets, offset)
				}
			}
			if i := slices.IndexFunc(records, func(r record) bool { return r.name == name }); i >= 0 {
				sensors = append(sensors, records[i].discrete(offsets))
			} else {
				sensors = append(sensors, Sensor{Name: name, State: status})
			}
		} else if number(1) != nil {
			sensors = append(sensors, Sensor{
				Name: name, Value: number(1), Unit: strings.TrimSpace(f[2]), Level: thresholdLevel(status),
				LowerCritical: cmp.Or(number(5), number(4)), LowerWarning: number(6), UpperWarning: number(7), UpperCritical: cmp.Or(number(8), number(9)),
			})
		}
	}
	return sensors
}
