package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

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
