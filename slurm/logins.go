package slurm

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func isNumber(name string) bool { return strings.Trim(name, "0123456789") == "" }

// logins returns the names under which the client's host has these users. One that it
// does not have is an error.
func (c *Client) logins(ctx context.Context, names ...string) (logins []string, _ error) {
	const notFound = 2
	host := c.options.Target
	getent := transport.Command{Argv: append([]string{"getent", "passwd"}, names...), Timeout: c.options.Timeout}
	entries, err := transport.Output(ctx, c.options.Runner, host, "getent", getent)
	for entry := range strings.Lines(string(entries)) {
		login, _, _ := strings.Cut(entry, ":")
		logins = append(logins, login)
	}
	if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit == notFound {
		unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return slices.Contains(logins, name)
		})
		return nil, fault.Errorf(fault.Usage, "getent passwd on %s knows no user %s; check the name", host.Hostname(), strings.Join(unknown, ", "))
	}
	return logins, err
}

// checkLogin refuses a name that no one can log in with, which sacctmgr accepts.
func (c *Client) checkLogin(ctx context.Context, name string) error {
	logins, err := c.logins(ctx, name)
	// A directory may answer to aliases, while jobs run under the one true name.
	if err == nil && !slices.Contains(logins, name) {
		return fault.Errorf(fault.Usage, "getent passwd on %s knows %s as %q; give that name", c.options.Target.Hostname(), name, strings.Join(logins, ", "))
	}
	return err
}

// checkUsers tells a misspelt user from one who has none of the jobs, which squeue
// does not. A number may be that of a user who has left.
func (c *Client) checkUsers(ctx context.Context, users []string, jobs Jobs) error {
	jobless := slices.DeleteFunc(slices.Clone(users), func(user string) bool {
		return isNumber(user) || slices.ContainsFunc(jobs, func(j Job) bool { return j.User == user })
	})
	if len(jobless) == 0 {
		return nil
	}
	_, err := c.logins(ctx, jobless...)
	return err
}
