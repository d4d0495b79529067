package slurm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// An Association is an account on this cluster, or a user's place in one, with
// the limits that hold for it.
type Association struct {
	Account   string
	User      string // empty for the account itself
	Partition string // empty for all
	Parent    string // of the account itself
	Shares    Shares
	// Group limits hold for all jobs of the association and of those below it.
	Group Limits
	// Max limits hold for each user's number of jobs, and each job's size and time.
	Max        Limits
	QOS        []string
	DefaultQOS string
}

// Limits bound the use of an association. What is nil or empty is not limited.
type Limits struct {
	Jobs, SubmittedJobs *int
	Wall                *time.Duration
	TRES                string // as Slurm writes it, such as cpu=512,mem=4T
}

func readLimits(r *report.Row) (l Limits) {
	for _, limit := range []**int{&l.Jobs, &l.SubmittedJobs} {
		if !r.SkipEmpty() {
			*limit = new(r.Int())
		}
	}
	if !r.SkipEmpty() {
		l.Wall = new(r.Duration())
	}
	l.TRES = r.Text()
	return l
}

// Limits returns the account's own association, and then those of its users.
func (c *Client) Limits(ctx context.Context, account string) ([]Association, error) {
	if err := checkNames("account", account); err != nil {
		return nil, err
	}
	l, err := c.ledger(ctx)
	if err != nil {
		return nil, err
	}
	found, err := l.associations(ctx, strings.ToLower(account))
	if err == nil && len(found) == 0 {
		return nil, noAccount(account)
	}
	return found, err
}

// associations returns those of the accounts, or of all, sorted.
func (l ledger) associations(ctx context.Context, accounts ...string) ([]Association, error) {
	const format = "Account,User,Partition,ParentName,Fairshare,GrpJobs,GrpSubmit,GrpWall,GrpTRES,MaxJobs,MaxSubmit,MaxWall,MaxTRES,QOS,DefaultQOS"
	found, err := show(ctx, l, append([]string{"association", "where"}, listOption("Account", accounts)...), format, func(r *report.Row) Association {
		return Association{
			Account:    r.Text(),
			User:       r.Text(),
			Partition:  r.Text(),
			Parent:     r.Text(),
			Shares:     readShares(r),
			Group:      readLimits(r),
			Max:        readLimits(r),
			QOS:        r.List(),
			DefaultQOS: r.Text(),
		}
	})
	slices.SortFunc(found, compareAssociations)
	return found, err
}

func compareAssociations(a, b Association) int {
	return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.User, b.User), cmp.Compare(a.Partition, b.Partition))
}
