package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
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

// roles looks for the needs of this machine and, if asked to, of all others.
func (e examination) roles(ctx context.Context, needs map[string][]requirement) (report Report) {
	if local := needs[config.LocalRole]; len(local) > 0 {
		_, found, err := e.probe(ctx, e.here(), local)
		if err != nil {
			found = Report{failed("programs", err.Error(), "put the directories of sh and env on PATH")}
		}
		report = found
	}
	if !e.options.Remote {
		return report
	}
	roles, err := nodeset.Of(slices.DeleteFunc(e.cluster.Roles(), func(role string) bool {
		return role == config.LocalRole
	})...)
	if err != nil {
		return append(report, failed("roles", err.Error(), "give that role a plain name under hosts"))
	}
	results := fanout.Map(ctx, roles, fanout.Options{
		Name:  "check roles",
		Limit: roles.Len(),
	}, func(ctx context.Context, role string) (Report, error) {
		t, err := e.cluster.Role(role)
		if err != nil {
			return nil, err
		}
		account, found, err := e.probe(ctx, t, needs[role])
		return append(Report{{
			Role:   role,
			Name:   "login",
			Status: OK,
			Detail: strings.TrimPrefix(account+"@"+t.Host, "@"),
		}}, found...), err
	})
	for _, r := range results {
		if r.Err != nil {
			r.Value = Report{{
				Role:   r.Node,
				Name:   "login",
				Status: Failed,
				Detail: r.Err.Error(),
				Fix:    loginFix(r.Node, r.Err),
				class:  fault.Of(r.Err),
			}}
		}
		report = append(report, r.Value...)
	}
	return report
}

func loginFix(role string, err error) string {
	switch {
	case fault.Of(err) == fault.Interrupted:
		return "run doctor again"
	case errors.Is(err, fault.ErrTrust):
		return "find out whether the key should have changed, then see: clusterctl hostkey refresh --help"
	case errors.Is(err, fault.ErrAuth):
		return "load your key with ssh-add, or correct hosts." + role + ".user"
	case fault.Of(err) == fault.Unreachable:
		return "check that the host is up, and hosts." + role + ".host and proxyJump"
	}
	return "the account needs a login shell, no forced command and, if hosts." + role + ".sudo is set, sudo; try: clusterctl login " + role
}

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
