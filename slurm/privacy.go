package slurm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// ErrPrivate is the cause when Slurm's PrivateData keeps an answer from the client's account.
var ErrPrivate = errors.New("PrivateData hides that from an account that is no Slurm operator; " +
	"set sudo: true on the role of slurm.role")

// HiddenJobsNote tells the reader of a list of jobs that [Client.HidesJobs] is true.
const HiddenJobsNote = "Slurm's PrivateData hides other users' jobs from this account; " +
	"set sudo: true on the role of slurm.role to see them"

// HidesJobs reports whether Slurm keeps other users' jobs from the client's account.
// That is so under PrivateData=jobs, unless [Client.IsOperator]. The answer is kept for a minute.
func (c *Client) HidesJobs(ctx context.Context) (bool, error) {
	return c.cache.hidesJobs.get(ctx, c.readHidesJobs)
}

func (c *Client) readHidesJobs(ctx context.Context) (bool, error) {
	settings, err := c.controllerSettings(ctx)
	if err != nil {
		return false, err
	}
	if !slices.Contains(readPrivateData(settings), "jobs") {
		return false, nil
	}
	operator, err := c.IsOperator(ctx, Config{SlurmUser: readSlurmUser(settings)})
	if err != nil {
		return false, err
	}
	return !operator, nil
}

// A unixAccount is the account that runs Slurm's clients.
type unixAccount struct {
	id string
	// name is empty for an ID that has no name.
	name string
}

// isPrivileged reports whether the account is root or the site's SlurmUser.
func (a unixAccount) isPrivileged(site Config) bool {
	return a.id == "0" || a.name == site.SlurmUser
}

// idOutput matches what id prints first, such as uid=0(root). An ID may lack a name.
var idOutput = regexp.MustCompile(`^uid=(\d+)(?:\(([^)]*)\))?`)

func (c *Client) unixAccount(ctx context.Context) (unixAccount, error) {
	output, err := c.run(ctx, "env", "LC_ALL=C", "id")
	if err != nil {
		return unixAccount{}, err
	}
	match := idOutput.FindStringSubmatch(output)
	if match == nil {
		return unixAccount{}, c.unreadable("id", errors.New("it has no uid"))
	}
	return unixAccount{id: match[1], name: match[2]}, nil
}

// IsOperator reports whether the client's account may see what PrivateData hides. That is so
// for root, for the site's SlurmUser, and for the AdminLevel Operator or Administrator.
func (c *Client) IsOperator(ctx context.Context, site Config) (bool, error) {
	account, err := c.unixAccount(ctx)
	if err != nil {
		return false, err
	}
	if account.isPrivileged(site) {
		return true, nil
	}
	if account.name == "" {
		return false, nil
	}

	// Ask the controller, because its own copy of the users decides, even while slurmdbd is down.
	output, err := c.run(ctx, "scontrol", "--oneliner", "show", "assoc_mgr", "flags=users", "users="+account.name)
	_, exited := errors.AsType[*transport.ExitError](err)
	if exited && !failedWith(err, "(connect failure)", "timed out") {
		// The request fails for an account that the controller does not know.
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return account.isOperatorIn(output), nil
}

// isOperatorIn looks up the account's AdminLevel in the output of "scontrol show assoc_mgr".
// The account's line starts with a word such as UserName=user01(1000).
func (a unixAccount) isOperatorIn(output string) bool {
	for line := range strings.Lines(output) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if strings.HasPrefix(words[0], "UserName=") && strings.HasSuffix(words[0], "("+a.id+")") {
			return slices.Contains(words, "AdminLevel=Operator") || slices.Contains(words, "AdminLevel=Administrator")
		}
	}
	return false
}

// explainDenial adds [ErrPrivate] to the error of a listing that Slurm has denied.
func explainDenial(err error) error {
	if failedWith(err, "Access/permission denied") {
		return fmt.Errorf("%w: %w", err, ErrPrivate)
	}
	return err
}
