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

// checkLogin refuses a name that nobody can log in with. sacctmgr would accept such a name.
func (c *Client) checkLogin(ctx context.Context, name string) error {
	logins, err := c.loginNames(ctx, name)
	if err != nil {
		return err
	}
	// A directory may answer to aliases, while jobs run under the user's true name.
	if !slices.Contains(logins, name) {
		return fault.Errorf(fault.Usage, "getent passwd on %s knows %s as %q; give that name",
			c.options.Target.Hostname(), name, strings.Join(logins, ", "))
	}
	return nil
}

// checkUsers refuses a user who has none of the jobs and whom the host does not know. squeue
// does not tell a misspelt user from one without jobs. A number passes, since its user may have left.
func (c *Client) checkUsers(ctx context.Context, users []string, jobs Jobs) error {
	var jobless []string
	for _, user := range users {
		hasJobs := slices.ContainsFunc(jobs, func(j Job) bool { return j.User == user })
		if !hasJobs && !isNumber(user) {
			jobless = append(jobless, user)
		}
	}
	if len(jobless) == 0 {
		return nil
	}
	_, err := c.loginNames(ctx, jobless...)
	return err
}

// loginNames returns the names under which the client's host has these users.
// A user that the host does not have is an error.
func (c *Client) loginNames(ctx context.Context, names ...string) ([]string, error) {
	const notFound = 2 // the exit code of getent
	host := c.options.Target
	getent := transport.Command{Argv: append([]string{"getent", "passwd"}, names...), Timeout: c.options.Timeout}
	entries, err := transport.Output(ctx, c.options.Runner, host, "getent", getent)

	// getent prints the users that it has found, even if it fails for others.
	var logins []string
	for entry := range strings.Lines(string(entries)) {
		login, _, _ := strings.Cut(entry, ":")
		logins = append(logins, login)
	}
	if exit, exited := errors.AsType[*transport.ExitError](err); exited && exit.Exit == notFound {
		unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(logins, name) })
		return nil, fault.Errorf(fault.Usage, "getent passwd on %s knows no user %s; check the name",
			host.Hostname(), strings.Join(unknown, ", "))
	}
	return logins, err
}
