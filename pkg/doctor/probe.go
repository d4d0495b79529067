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

// probe prints the account, and then yes or no for each pair of a kind and a name.
const probe = `id -un || echo; while [ $# -gt 0 ]; do
case $1 in
program) command -v -- "$2";;
"admin program") (PATH=$PATH:/usr/sbin:/sbin; command -v -- "$2");;
"parallel xargs") printf 'a\0' | "$2" -0 -n 1 -P 2 true;;
path) [ -r "$2" ];;
"writable directory") [ -d "$2" ] && [ -w "$2" ];;
*) false;;
esac >/dev/null 2>&1 && echo yes || echo no; shift 2; done`

// probe looks for all needs with one command. Those of one setting share a check.
func (e examination) probe(ctx context.Context, t transport.Target, needs []requirement) (account string, _ Report, _ error) {
	var args []string
	for _, need := range needs {
		args = append(args, string(need.Kind), need.Name)
	}
	command := transport.Script(probe, args...)
	command.Timeout = patience
	out, err := transport.Output(ctx, e.cluster.Runner(), t, "sh", command)
	if err != nil {
		return "", nil, err
	}
	answers := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if len(answers) != 1+len(needs) {
		return "", nil, fmt.Errorf("sh on %s gave %d lines in place of %d", t.Hostname(), len(answers), 1+len(needs))
	}
	var report Report
	for i, need := range needs {
		check := Check{Role: t.Name, Name: need.Setting, Status: OK, Detail: need.Name}
		shared := slices.IndexFunc(report, func(c Check) bool { return c.Name == check.Name && c.Status == OK })
		switch {
		case answers[1+i] != "yes":
			report = append(report, missing(t, need))
		case shared >= 0:
			report[shared].Detail += ", " + need.Name
		default:
			report = append(report, check)
		}
	}
	return answers[0], report, nil
}

func missing(t transport.Target, need requirement) Check {
	on := " on " + t.Hostname()
	otherwise := ", or correct " + need.Setting
	check := failed(need.Setting, need.Name+" is not found", "install "+need.Name+on+" or put it on the PATH"+otherwise)
	switch need.Kind {
	case needXargs:
		check.Detail = "there is no xargs with -0 and -P"
		check.Fix = "install findutils" + on
	case needWritableDir:
		check.Detail = need.Name + " is missing or cannot be written"
		check.Fix = "make it writable" + on + ", set sudo for the role" + otherwise
	case needPath:
		check.Detail = need.Name + " is missing or cannot be read"
		check.Fix = "make it readable" + on + otherwise
	}
	check.Role = t.Name
	if t.Name != config.LocalRole {
		check.class = fault.Failed
	}
	return check
}
