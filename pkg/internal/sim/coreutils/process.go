package coreutils

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

func env(p *shell.Process, flags shell.Flags) int {
	child := p.Fork()
	args := flags.Operands
	delete(child.Env, flags.Value("u", ""))
	if flags.Has("i") {
		clear(child.Env)
	}
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0], "=")
		child.Env[name] = value
	}
	if len(args) > 0 {
		return child.Exec(args...)
	}
	for _, name := range slices.Sorted(maps.Keys(child.Env)) {
		p.Printf("%s=%s\n", name, child.Env[name])
	}
	return 0
}

var intervalUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

// parseInterval reads a time as sleep and timeout take it, such as 1.5 or 2m.
func parseInterval(text string) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	number := text
	unit := time.Second
	for suffix, length := range intervalUnits {
		if rest, ok := strings.CutSuffix(text, suffix); ok {
			number = rest
			unit = length
		}
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 {
		return time.Duration(min(n*float64(unit), float64(longest))), nil
	}
	return 0, fmt.Errorf("invalid time interval %q", text)
}

// timeout runs a command for a limited time. It only checks the value of -k, because no process
// outlives the first signal.
func timeout(p *shell.Process, flags shell.Flags) int {
	const (
		statusTimedOut   = 124
		statusOwnFailure = 125
	)
	limit, err := parseInterval(flags.Operands[0])
	_, killErr := parseInterval(flags.Value("k", "0"))
	if err := errors.Join(err, killErr); err != nil {
		p.Fail(err)
		return statusOwnFailure
	}
	child := p.Fork()
	if limit > 0 {
		var cancel context.CancelFunc
		child.Context, cancel = context.WithTimeoutCause(p.Context, limit, shell.Signal(syscall.SIGTERM))
		defer cancel()
	}
	status := child.Exec(flags.Operands[1:]...)
	if child.Context.Err() != nil {
		return statusTimedOut
	}
	return status
}

func sleep(p *shell.Process, flags shell.Flags) int {
	length, err := parseInterval(flags.Operands[0])
	if err != nil {
		return p.Fail(err)
	}
	select {
	case <-time.After(length):
	case <-p.Context.Done():
	}
	return 0
}

func xargs(p *shell.Process, flags shell.Flags) int {
	const statusSomeFailed = 123
	each, err := strconv.Atoi(flags.Value("n", "5000"))
	if err != nil || each < 1 {
		return p.Failf("invalid number for -n")
	}
	input, err := readAll(p.Stdin())
	var items []string
	switch {
	case err != nil:
		return p.Fail(err)
	case input == "":
	case flags.Has("0"):
		items = strings.Split(strings.TrimSuffix(input, "\x00"), "\x00")
	case strings.ContainsAny(input, `'"\`):
		return p.Failf("quotes in the input are not simulated; use -0")
	default:
		items = strings.Fields(input)
	}
	argv := flags.Operands
	if len(argv) == 0 {
		argv = []string{"echo"}
	}
	child := p.Fork()
	child.SetStdin(strings.NewReader(""))
	if len(items) == 0 && flags.Has("r") {
		return 0
	}
	status := 0
	for p.Context.Err() == nil { // Without items, the command still runs once.
		n := min(each, len(items))
		switch result := child.Exec(slices.Concat(argv, items[:n])...); result {
		case 0:
		case shell.StatusNotExecutable, shell.StatusNotFound:
			return result
		default:
			status = statusSomeFailed
		}
		items = items[n:]
		if len(items) == 0 {
			break
		}
	}
	return status
}

var dateLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'd': "02", 'e': "_2", 'H': "15", 'M': "04", 'S': "05", 'a': "Mon", 'b': "Jan",
	'F': time.DateOnly, 'T': time.TimeOnly, 'Z': "MST", 'z': "-0700", '%': "%",
}

func date(p *shell.Process, flags shell.Flags) int {
	now := time.Now().UTC()
	if len(flags.Operands) == 0 {
		return p.Printf("%s\n", now.Format(time.UnixDate))
	}
	format, ok := strings.CutPrefix(flags.Operands[0], "+")
	if !ok {
		return p.Failf("setting the clock is not simulated")
	}
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(format, "%")
		out.WriteString(plain)
		switch {
		case !found || rest == "":
			return p.Printf("%s%s\n", out.String(), format[len(plain):])
		case rest[0] == 's':
			fmt.Fprint(&out, now.Unix())
		case rest[0] == 'N':
			fmt.Fprintf(&out, "%09d", now.Nanosecond())
		case dateLayouts[rest[0]] == "":
			return p.Failf("the format %%%c is not simulated", rest[0])
		default:
			out.WriteString(now.Format(dateLayouts[rest[0]]))
		}
		format = rest[1:]
	}
}
