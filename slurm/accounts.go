package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Shares is a weight in fair-share scheduling.
type Shares int

// ParentShares makes an account or user count as its parent does.
const ParentShares Shares = -1

// maxShares is just below the number with which Slurm stores [ParentShares].
const maxShares = 1<<31 - 2

// ParseShares reads a number, or the word parent.
func ParseShares(text string) (Shares, error) {
	if strings.EqualFold(text, "parent") {
		return ParentShares, nil
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n > maxShares {
		return 0, fault.Errorf(fault.Usage, "%q is no number of shares; give 0 to %d, or parent", text, maxShares)
	}
	return Shares(n), nil
}

// String returns the number, or the word parent.
func (s Shares) String() string {
	if s == ParentShares {
		return "parent"
	}
	return strconv.Itoa(int(s))
}

func readShares(r *report.Row) Shares {
	if field := r.Text(); field != "parent" {
		return Shares(r.Count(cmp.Or(field, "0")))
	}
	return ParentShares
}

// An Account is an account of this cluster.
type Account struct {
	Name, Parent              string
	Shares                    Shares
	Organization, Description string
	Coordinators              []string // also those of its parents
}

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

// A User is a user who has associations on this cluster.
type User struct {
	Name, DefaultAccount string
	AdminLevel           string        // None, Operator or Administrator
	Associations         []Association // without their limits
}

// A FairShare is the standing of an account, or of a user in it.
type FairShare struct {
	Account, User string
	Shares        Shares
	// NormalizedShares and EffectiveUsage are fractions, from 0 to 1.
	NormalizedShares, EffectiveUsage float64
	// RawUsage is in billing units times seconds, and decays.
	RawUsage int
	// Factor goes into the priority of jobs: 1 is the best. It may be 0 for an account.
	Factor float64
}

// ClusterName returns the name that the controller has in the accounting database.
func (c *Client) ClusterName(ctx context.Context) (string, error) {
	output, err := c.run(ctx, "scontrol", "show", "config")
	if err != nil {
		return "", err
	}
	name := report.ShownConfig(output).Get("ClusterName")
	if !plainName.MatchString(name) {
		return "", c.unreadable("scontrol", fmt.Errorf("%q is no ClusterName", name))
	}
	return name, nil
}

// A ledger is one cluster's part of the accounting database.
type ledger struct {
	*Client
	cluster string
}

func (c *Client) ledger(ctx context.Context) (ledger, error) {
	cluster, err := c.ClusterName(ctx)
	return ledger{Client: c, cluster: cluster}, err
}

// show runs sacctmgr for fields that hold no free text.
func show[T any](ctx context.Context, l ledger, what []string, format string, read func(*report.Row) T) ([]T, error) {
	output, err := l.run(ctx, slices.Concat([]string{"sacctmgr", "--noheader", "--parsable2", "show"}, what,
		[]string{"Cluster=" + l.cluster, "Format=" + format})...)
	if err != nil {
		return nil, err
	}
	values, err := report.Piped(output, strings.Count(format, ",")+1, read)
	return values, l.unreadable("sacctmgr", err)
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

// accounts returns those of the named accounts that the cluster has, or all.
func (l ledger) accounts(ctx context.Context, names ...string) ([]Account, error) {
	associations, err := l.associations(ctx, names...)
	if err != nil {
		return nil, err
	}
	output, err := l.run(ctx, slices.Concat([]string{"sacctmgr", "--noheader", "--parsable2", "show", "account", "WithCoord"},
		listOption("Name", names), []string{"Format=" + report.AccountFormat})...)
	if err != nil {
		return nil, err
	}
	details, err := report.Accounts(output)
	if err != nil {
		return nil, l.unreadable("sacctmgr", err)
	}
	var accounts []Account
	for _, a := range associations {
		if d := details[a.Account]; a.User == "" {
			slices.Sort(d.Coordinators)
			accounts = append(accounts, Account{
				Name:         a.Account,
				Parent:       a.Parent,
				Shares:       a.Shares,
				Organization: d.Organization,
				Description:  d.Description,
				Coordinators: d.Coordinators,
			})
		}
	}
	return accounts, nil
}

// users returns those of the named users that the cluster has, or all.
func (l ledger) users(ctx context.Context, names ...string) ([]User, error) {
	rows, err := show(ctx, l, append([]string{"user", "WithAssoc", "where"}, listOption("Name", names)...),
		"User,DefaultAccount,AdminLevel,Account,Partition,Fairshare", func(r *report.Row) User {
			u := User{Name: r.Text(), DefaultAccount: r.Text(), AdminLevel: r.Text()}
			u.Associations = []Association{{
				Account:   r.Text(),
				User:      u.Name,
				Partition: r.Text(),
				Shares:    readShares(r),
			}}
			return u
		})
	slices.SortFunc(rows, func(a, b User) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), compareAssociations(a.Associations[0], b.Associations[0]))
	})
	var users []User
	for _, row := range rows {
		switch last := len(users) - 1; {
		case row.Associations[0].Account == "": // a user of other clusters
		case last >= 0 && users[last].Name == row.Name:
			users[last].Associations = append(users[last].Associations, row.Associations...)
		default:
			users = append(users, row)
		}
	}
	return users, err
}

func noAccount(name string) error {
	return fault.Errorf(fault.Usage, "the cluster has no account %s; check the name, or add the account first", name)
}

func noUser(name string) error {
	return fault.Errorf(fault.Usage, "the cluster has no Slurm user %s; check the name, or add the user first", name)
}

// Accounts returns the cluster's accounts, sorted by name.
func (c *Client) Accounts(ctx context.Context) ([]Account, error) {
	l, err := c.ledger(ctx)
	if err != nil {
		return nil, err
	}
	return l.accounts(ctx)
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

// Users returns the named users, or all of the cluster's, sorted by name. A name
// that the cluster does not have is an error.
func (c *Client) Users(ctx context.Context, names ...string) ([]User, error) {
	if err := checkNames("user", names...); err != nil {
		return nil, err
	}
	l, err := c.ledger(ctx)
	if err != nil {
		return nil, err
	}
	return l.knownUsers(ctx, names...)
}

func (l ledger) knownUsers(ctx context.Context, names ...string) ([]User, error) {
	users, err := l.users(ctx, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(users, func(u User) bool { return strings.EqualFold(u.Name, name) }) {
			return nil, noUser(name)
		}
	}
	return users, nil
}

// FairShares returns the standing of the account, and then that of its users.
func (c *Client) FairShares(ctx context.Context, account string) ([]FairShare, error) {
	if err := checkNames("account", account); err != nil {
		return nil, err
	}
	account = strings.ToLower(account)
	output, err := c.run(ctx, "sshare", "--all", "--noheader", "--parsable2", "--accounts="+account,
		"--format=Account,User,RawShares,NormShares,EffectvUsage,RawUsage,FairShare")
	if err != nil {
		return nil, err
	}
	shares, err := report.Piped(output, 7, func(r *report.Row) FairShare {
		return FairShare{
			Account:          strings.TrimLeft(r.Text(), " "),
			User:             r.Text(),
			Shares:           readShares(r),
			NormalizedShares: r.Float(),
			EffectiveUsage:   r.Float(),
			RawUsage:         r.Int(),
			Factor:           r.Float(),
		}
	})
	if err != nil {
		return nil, c.unreadable("sshare", err)
	}
	shares = slices.DeleteFunc(shares, func(s FairShare) bool { return s.Account != account })
	if len(shares) == 0 {
		return nil, noAccount(account)
	}
	slices.SortStableFunc(shares, func(a, b FairShare) int { return cmp.Compare(a.User, b.User) })
	return shares, nil
}
