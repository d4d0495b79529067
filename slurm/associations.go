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

// Limits bound the use of an association. A field that is nil or empty sets no limit.
type Limits struct {
	Jobs          *int
	SubmittedJobs *int
	Wall          *time.Duration
	// TRES is as Slurm writes it, such as cpu=512,mem=4T.
	TRES string
}

func readLimits(r *report.Row) Limits {
	var limits Limits
	if !r.SkipEmpty() {
		limits.Jobs = new(r.Int())
	}
	if !r.SkipEmpty() {
		limits.SubmittedJobs = new(r.Int())
	}
	if !r.SkipEmpty() {
		limits.Wall = new(r.Duration())
	}
	limits.TRES = r.Text()
	return limits
}

// associationFormat has the fields of sacctmgr, in the order in which readAssociation takes them.
const associationFormat = "Account,User,Partition,ParentName,Fairshare," +
	"GrpJobs,GrpSubmit,GrpWall,GrpTRES,MaxJobs,MaxSubmit,MaxWall,MaxTRES,QOS,DefaultQOS"

func readAssociation(r *report.Row) Association {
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
}

// Limits returns the account's own association, and then those of its users.
func (c *Client) Limits(ctx context.Context, account string) ([]Association, error) {
	if err := checkNames("account", account); err != nil {
		return nil, err
	}
	db, err := c.database(ctx)
	if err != nil {
		return nil, err
	}
	found, err := db.associations(ctx, strings.ToLower(account))
	if err == nil && len(found) == 0 {
		return nil, noAccount(account)
	}
	return found, err
}

// associations returns the associations of the accounts, sorted. With no account it returns all.
func (db database) associations(ctx context.Context, accounts ...string) ([]Association, error) {
	query := append([]string{"association", "where"}, listOption("Account", accounts)...)
	found, err := showRows(ctx, db, query, associationFormat, readAssociation)
	slices.SortFunc(found, compareAssociations)
	return found, err
}

func compareAssociations(a, b Association) int {
	return cmp.Or(
		cmp.Compare(a.Account, b.Account),
		cmp.Compare(a.User, b.User),
		cmp.Compare(a.Partition, b.Partition),
	)
}

// hasAccount reports whether one of the associations is in the account.
func hasAccount(associations []Association, account string) bool {
	return slices.ContainsFunc(associations, func(a Association) bool { return a.Account == account })
}
