package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// roles logs in to all roles at once, and looks for the needs of each.
func (k checker) roles(ctx context.Context, needs map[string][]requirement) Report {
	remote := slices.DeleteFunc(k.cluster.Roles(), func(role string) bool { return role == config.LocalRole })
	roles, err := nodeset.Of(remote...)
	if err != nil {
		return Report{failed("roles", err.Error(), "give that role a plain name under hosts")}
	}
	options := fanout.Options{Name: "check roles", Limit: roles.Len()}
	results := fanout.Map(ctx, roles, options, func(ctx context.Context, role string) (Report, error) {
		return k.role(ctx, role, needs[role])
	})

	var report Report
	for _, result := range results {
		if result.Err != nil {
			report = append(report, failedLogin(result.Node, result.Err))
		} else {
			report = append(report, result.Value...)
		}
	}
	return report
}

// role returns the check of the login to one role, and then those of its needs.
func (k checker) role(ctx context.Context, role string, needs []requirement) (Report, error) {
	target, err := k.cluster.Role(role)
	if err != nil {
		return nil, err
	}
	account, found, err := k.probe(ctx, target, needs)
	if err != nil {
		return nil, err
	}
	login := Check{Role: role, Name: "login", Status: OK, Detail: target.Host}
	if account != "" {
		login.Detail = account + "@" + target.Host
	}
	return append(Report{login}, found...), nil
}

func failedLogin(role string, err error) Check {
	return Check{
		Role:   role,
		Name:   "login",
		Status: Failed,
		Detail: err.Error(),
		Fix:    loginFix(role, err),
		class:  fault.Of(err),
	}
}

// loginFix says what to do about a login that has failed.
func loginFix(role string, err error) string {
	switch {
	case fault.Of(err) == fault.Interrupted:
		return "run doctor again"
	case errors.Is(err, fault.ErrTrust):
		return "find out whether the key should have changed, then see: clusterctl help hostkey refresh"
	case errors.Is(err, fault.ErrAuth):
		return "load your key with ssh-add, or correct hosts." + role + ".user"
	case fault.Of(err) == fault.Unreachable:
		return "check that the host is up, and hosts." + role + ".host and proxyJump"
	}
	return "the account needs a login shell, no forced command and, if hosts." + role + ".sudo is set, sudo; " +
		"try: clusterctl login " + role
}
