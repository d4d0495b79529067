package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A NewUser describes a user's place in an account.
type NewUser struct {
	Name string
	// Account is [Options.DefaultAccount] if empty.
	Account string
	// DefaultAccount becomes the user's default, and the user is added to it too. If it is empty,
	// a user whom the cluster has keeps the present default, and a new user gets Account.
	DefaultAccount string
}

func (u NewUser) check() error {
	if err := checkNames("user", u.Name); err != nil {
		return err
	}
	if err := checkOptionalName("account", u.Account); err != nil {
		return err
	}
	if err := checkOptionalName("account", u.DefaultAccount); err != nil {
		return err
	}
	if isNumber(u.Name) {
		return fault.Errorf(fault.Usage, "%s is a number; give the user's name", u.Name)
	}
	if u.Account == "" {
		return fault.Errorf(fault.Usage, "name an account for %s, or set slurm.defaultAccount", u.Name)
	}
	return nil
}

// PlanAddUser plans to add a user to an account. A user who is new to the cluster
// must be known to getent on the client's host.
func (c *Client) PlanAddUser(ctx context.Context, g change.Gate, u NewUser) (*change.Plan[Effect], error) {
	u.Account = strings.ToLower(cmp.Or(u.Account, c.options.DefaultAccount))
	u.DefaultAccount = strings.ToLower(u.DefaultAccount)
	verb := fmt.Sprintf("add the user %s to the Slurm account %s", u.Name, u.Account)
	if u.DefaultAccount != "" {
		verb += ", with the default account " + u.DefaultAccount
	}
	return c.planAccounting(ctx, g, accountingChange{verb: verb, invalid: u.check(), findWork: u.findWork})
}

// accounts returns the one or two accounts that the user is to be in.
func (u NewUser) accounts() []string {
	if u.DefaultAccount == "" || u.DefaultAccount == u.Account {
		return []string{u.Account}
	}
	return []string{u.Account, u.DefaultAccount}
}

func (u NewUser) findWork(ctx context.Context, db database) (remainingWork, error) {
	associations, err := db.associations(ctx, u.accounts()...)
	if err != nil {
		return remainingWork{}, err
	}
	for _, account := range u.accounts() {
		if !hasAccount(associations, account) {
			return remainingWork{}, noAccount(account)
		}
	}
	users, err := db.users(ctx, u.Name)
	if err != nil {
		return remainingWork{}, err
	}
	if len(users) > 0 {
		return u.workForKnownUser(db, users[0]), nil
	}

	add := db.addUser(u.Name, u.accounts())
	add.argv = append(add.argv, "DefaultAccount="+cmp.Or(u.DefaultAccount, u.Account))
	return remainingWork{calls: []call{add}}, db.checkLogin(ctx, u.Name)
}

// workForKnownUser returns what a user whom the cluster has still lacks.
func (u NewUser) workForKnownUser(db database, known User) remainingWork {
	var missing []string
	for _, account := range u.accounts() {
		// An association for a single partition does not count.
		coversAccount := func(a Association) bool { return a.Account == account && a.Partition == "" }
		if !slices.ContainsFunc(known.Associations, coversAccount) {
			missing = append(missing, account)
		}
	}

	var calls []call
	if len(missing) > 0 {
		calls = append(calls, db.addUser(u.Name, missing))
	}
	if u.DefaultAccount != "" && u.DefaultAccount != known.DefaultAccount {
		calls = append(calls, db.setDefault(u.Name, u.DefaultAccount))
	}
	if len(calls) == 0 {
		return nothingToDo("%s is in the account %s already", u.Name, u.Account)
	}
	return remainingWork{calls: calls}
}

func (db database) addUser(user string, accounts []string) call {
	return sacctmgr("add", "user", "Name="+user, "Cluster="+db.cluster, "Account="+strings.Join(accounts, ","))
}

func (db database) setDefault(user, account string) call {
	return sacctmgr("modify", "user", "where", "Name="+user, "Cluster="+db.cluster, "set", "DefaultAccount="+account)
}

// PlanSetDefaultAccount plans to make one of a user's accounts the default.
func (c *Client) PlanSetDefaultAccount(
	ctx context.Context, g change.Gate, user, account string,
) (*change.Plan[Effect], error) {
	invalid := checkNames("user", user)
	if invalid == nil {
		invalid = checkNames("account", account)
	}
	account = strings.ToLower(account)
	return c.planAccounting(ctx, g, accountingChange{
		verb:    fmt.Sprintf("make %s the default Slurm account of %s", account, user),
		invalid: invalid,
		findWork: func(ctx context.Context, db database) (remainingWork, error) {
			return db.workForDefaultAccount(ctx, user, account)
		},
	})
}

func (db database) workForDefaultAccount(ctx context.Context, name, account string) (remainingWork, error) {
	users, err := db.knownUsers(ctx, name)
	if err != nil {
		return remainingWork{}, err
	}
	user := users[0]
	if !hasAccount(user.Associations, account) {
		const refusal = "%s is not in the account %s; add the user to it first"
		return remainingWork{}, fault.Errorf(fault.Usage, refusal, name, account)
	}
	if user.DefaultAccount == account {
		return nothingToDo("the default account of %s is %s already", name, account), nil
	}
	return remainingWork{calls: []call{db.setDefault(name, account)}}, nil
}
