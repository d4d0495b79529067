package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// probeScript prints the account's name. Its arguments are pairs of a needKind and a name,
// and it prints yes or no for each pair.
const probeScript = `id -un || echo; while [ $# -gt 0 ]; do
case $1 in
program) command -v -- "$2";;
"admin program") (PATH=$PATH:/usr/sbin:/sbin; command -v -- "$2");;
"parallel xargs") printf 'a\0' | "$2" -0 -n 1 -P 2 true;;
path) [ -r "$2" ];;
"writable directory") [ -d "$2" ] && [ -w "$2" ];;
*) false;;
esac >/dev/null 2>&1 && echo yes || echo no; shift 2; done`

// probe looks for all needs on the target with one command, and also returns the account's name
// there. The needs of one setting that are met share a check.
func (k checker) probe(ctx context.Context, target transport.Target, needs []requirement) (string, Report, error) {
	var args []string
	for _, need := range needs {
		args = append(args, string(need.Kind), need.Name)
	}
	command := transport.Script(probeScript, args...)
	command.Timeout = answerTimeout
	output, err := transport.Output(ctx, k.cluster.Runner(), target, "sh", command)
	if err != nil {
		return "", nil, err
	}
	lines := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if len(lines) != 1+len(needs) {
		return "", nil, fmt.Errorf("sh on %s gave %d lines in place of %d", target.Hostname(), len(lines), 1+len(needs))
	}
	account, answers := lines[0], lines[1:]

	var report Report
	for i, need := range needs {
		shared := slices.IndexFunc(report, func(c Check) bool { return c.Name == need.Setting && c.Status == OK })
		switch {
		case answers[i] != "yes":
			report = append(report, missing(target, need))
		case shared >= 0:
			report[shared].Detail += ", " + need.Name
		default:
			report = append(report, Check{Role: target.Name, Name: need.Setting, Status: OK, Detail: need.Name})
		}
	}
	return account, report, nil
}

// missing returns the failed check of a need that the target does not meet.
func missing(target transport.Target, need requirement) Check {
	onHost := " on " + target.Hostname()
	orCorrect := ", or correct " + need.Setting
	var detail, fix string
	switch need.Kind {
	case needXargs:
		detail = "there is no xargs with -0 and -P"
		fix = "install findutils" + onHost
	case needWritableDir:
		detail = need.Name + " is missing or cannot be written"
		fix = "make it writable" + onHost + ", set sudo for the role" + orCorrect
	case needPath:
		detail = need.Name + " is missing or cannot be read"
		fix = "make it readable" + onHost + orCorrect
	default:
		detail = need.Name + " is not found"
		fix = "install " + need.Name + onHost + " or put it on the PATH" + orCorrect
	}

	check := failed(need.Setting, detail, fix)
	check.Role = target.Name
	if target.Name != config.LocalRole {
		check.class = fault.Failed
	}
	return check
}
