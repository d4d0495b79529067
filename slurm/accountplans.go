package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// planAccounting plans a change to this cluster's part of the database, unless the
// request is invalid.
func (c *Client) planAccounting(
	ctx context.Context,
	g change.Gate,
	verb string,
	invalid error,
	look func(context.Context, ledger) (gap, error),
) (*change.Plan[Effect], error) {
	return c.planGap(ctx, g, change.Request{Verb: verb, AllowEmpty: true}, func(ctx context.Context, _ nodeset.Set) (gap, error) {
		if invalid != nil {
			return gap{}, invalid
		}
		l, err := c.ledger(ctx)
		if err != nil {
			return gap{}, err
		}
		return look(ctx, l)
	})
}

// sacctmgr returns a change. Without --immediate, sacctmgr asks without end.
func sacctmgr(args ...string) call {
	return call{argv: append([]string{"sacctmgr", "--immediate"}, args...)}
}

func inPlace(format string, args ...any) gap {
	return gap{notes: []string{fmt.Sprintf(format, args...)}}
}

func optionalName(kind, name string) error {
	if name == "" {
		return nil
	}
	return checkNames(kind, name)
}

// A NewAccount describes an account to add. Slurm stores all of it in lower case.
type NewAccount struct {
	Name string
	// Parent is root if empty.
	Parent string
	// Organization is that of the [Options] if empty. Slurm fills in what is left.
	Organization, Description string
}

// PlanAddAccount plans to add an account to the cluster. One that is there
// already is left [Unchanged], unless another parent was asked for.
func (c *Client) PlanAddAccount(ctx context.Context, g change.Gate, a NewAccount) (*change.Plan[Effect], error) {
	const forbidden = `|"\` // sacctmgr ends a text at the quote, and puts it into SQL as it is
	organization := cmp.Or(a.Organization, c.options.Organization)
	invalid := cmp.Or(checkNames("account", a.Name), optionalName("account", a.Parent),
		checkText("organization", organization, forbidden), checkText("description", a.Description, forbidden))
	name := strings.ToLower(a.Name)
	parent := strings.ToLower(cmp.Or(a.Parent, "root"))
	return c.planAccounting(ctx, g, "add the Slurm account "+name, invalid, func(ctx context.Context, l ledger) (gap, error) {
		accounts, err := l.accounts(ctx, name, parent)
		if err != nil {
			return gap{}, err
		}
		if i := slices.IndexFunc(accounts, func(a Account) bool { return a.Name == name }); i >= 0 {
			old := accounts[i]
			if a.Parent != "" && old.Parent != parent {
				return gap{}, fault.Errorf(fault.Usage, "the account %s exists, but not under %s; sacctmgr can move it", name, parent)
			}
			return inPlace("the account %s exists already, and keeps its organization (%s) and description (%s)",
				name, old.Organization, old.Description), nil
		}
		if len(accounts) == 0 {
			return gap{}, noAccount(parent)
		}
		add := sacctmgr("add", "account", "Name="+name, "Cluster="+l.cluster, "Parent="+parent)
		if organization != "" {
			add.argv = append(add.argv, `Organization="`+organization+`"`)
		}
		if a.Description != "" {
			add.argv = append(add.argv, `Description="`+a.Description+`"`)
		}
		return gap{calls: []call{add}}, nil
	})
}

// account returns an account that must exist.
func (l ledger) account(ctx context.Context, name string) (Account, error) {
	accounts, err := l.accounts(ctx, name)
	if err != nil || len(accounts) == 0 {
		return Account{}, cmp.Or(err, noAccount(name))
	}
	return accounts[0], nil
}

// PlanAddCoordinators plans to let users of the cluster manage an account and
// those below it. Slurm keeps coordinators for the whole database, and not for
// each cluster.
func (c *Client) PlanAddCoordinators(
	ctx context.Context,
	g change.Gate,
	account string,
	users ...string,
) (*change.Plan[Effect], error) {
	invalid := cmp.Or(checkNames("account", account), checkNames("user", users...))
	if len(users) == 0 {
		invalid = fault.Errorf(fault.Usage, "name at least one user")
	}
	account = strings.ToLower(account)
	verb := fmt.Sprintf("let %s coordinate the Slurm account %s", strings.Join(users, ", "), account)
	return c.planAccounting(ctx, g, verb, invalid, func(ctx context.Context, l ledger) (gap, error) {
		a, err := l.account(ctx, account)
		if err != nil {
			return gap{}, err
		}
		known, err := l.knownUsers(ctx, users...)
		if err != nil {
			return gap{}, err
		}
		var missing []string
		for _, u := range known {
			if !slices.Contains(a.Coordinators, u.Name) {
				missing = append(missing, u.Name)
			}
		}
		if len(missing) == 0 {
			return inPlace("the coordinators of %s are %s already", account, strings.Join(a.Coordinators, ", ")), nil
		}
		return gap{
			calls: []call{sacctmgr("add", "coordinator", "Account="+account, "Names="+strings.Join(missing, ","))},
			notes: []string{"a coordinator manages the account and those below it on every cluster of the accounting database"},
		}, nil
	})
}

// PlanSetShares plans to set the fair-share weight of an account, and not of its users.
func (c *Client) PlanSetShares(ctx context.Context, g change.Gate, account string, shares Shares) (*change.Plan[Effect], error) {
	_, invalid := ParseShares(shares.String())
	invalid = cmp.Or(checkNames("account", account), invalid)
	account = strings.ToLower(account)
	verb := fmt.Sprintf("set the shares of the Slurm account %s to %v", account, shares)
	return c.planAccounting(ctx, g, verb, invalid, func(ctx context.Context, l ledger) (gap, error) {
		found, err := l.associations(ctx, account)
		if err != nil || len(found) == 0 {
			return gap{}, cmp.Or(err, noAccount(account))
		}
		if found[0].Shares == shares {
			return inPlace("the shares of %s are %v already", account, shares), nil
		}
		return gap{
			calls: []call{sacctmgr("modify", "account", "where", "Name="+account, "Cluster="+l.cluster, "set", "Fairshare="+shares.String())},
			notes: []string{fmt.Sprintf("this replaces the shares of %s: %v", account, found[0].Shares)},
		}, nil
	})
}

// A NewUser describes a user's place in an account.
type NewUser struct {
	Name string
	// Account is [Options.DefaultAccount] if empty.
	Account string
	// DefaultAccount gets the user too. If it is empty, a user of the cluster
	// keeps the default, and that of a new one is Account.
	DefaultAccount string
}

// PlanAddUser plans to add a user to an account. A user who is new to the cluster
// must be known to getent on the client's host.
func (c *Client) PlanAddUser(ctx context.Context, g change.Gate, u NewUser) (*change.Plan[Effect], error) {
	account := strings.ToLower(cmp.Or(u.Account, c.options.DefaultAccount))
	preferred := strings.ToLower(u.DefaultAccount)
	invalid := cmp.Or(checkNames("user", u.Name), optionalName("account", account), optionalName("account", preferred))
	switch {
	case invalid != nil:
	case isNumber(u.Name):
		invalid = fault.Errorf(fault.Usage, "%s is a number; give the user's name", u.Name)
	case account == "":
		invalid = fault.Errorf(fault.Usage, "name an account for %s, or set slurm.defaultAccount", u.Name)
	}
	verb := fmt.Sprintf("add the user %s to the Slurm account %s", u.Name, account)
	if preferred != "" {
		verb += ", with the default account " + preferred
	}
	return c.planAccounting(ctx, g, verb, invalid, func(ctx context.Context, l ledger) (gap, error) {
		return l.userGap(ctx, u.Name, account, preferred)
	})
}

func (l ledger) userGap(ctx context.Context, name, account, preferred string) (gap, error) {
	wanted := slices.Compact([]string{account, cmp.Or(preferred, account)})
	associations, err := l.associations(ctx, wanted...)
	if err != nil {
		return gap{}, err
	}
	for _, account := range wanted {
		if !slices.ContainsFunc(associations, func(a Association) bool { return a.Account == account }) {
			return gap{}, noAccount(account)
		}
	}
	users, err := l.users(ctx, name)
	if err != nil {
		return gap{}, err
	}
	add := func(accounts []string) call {
		return sacctmgr("add", "user", "Name="+name, "Cluster="+l.cluster, "Account="+strings.Join(accounts, ","))
	}
	if len(users) == 0 {
		first := add(wanted)
		first.argv = append(first.argv, "DefaultAccount="+cmp.Or(preferred, account))
		return gap{calls: []call{first}}, l.checkLogin(ctx, name)
	}
	var found gap
	missing := slices.DeleteFunc(wanted, func(account string) bool {
		return slices.ContainsFunc(users[0].Associations, func(a Association) bool {
			return a.Account == account && a.Partition == ""
		})
	})
	if len(missing) > 0 {
		found.calls = append(found.calls, add(missing))
	}
	if preferred != "" && preferred != users[0].DefaultAccount {
		found.calls = append(found.calls, l.setDefault(name, preferred))
	}
	if len(found.calls) == 0 {
		return inPlace("%s is in the account %s already", name, account), nil
	}
	return found, nil
}

func (l ledger) setDefault(user, account string) call {
	return sacctmgr("modify", "user", "where", "Name="+user, "Cluster="+l.cluster, "set", "DefaultAccount="+account)
}

// PlanSetDefaultAccount plans to make one of a user's accounts the default.
func (c *Client) PlanSetDefaultAccount(ctx context.Context, g change.Gate, user, account string) (*change.Plan[Effect], error) {
	invalid := cmp.Or(checkNames("user", user), checkNames("account", account))
	account = strings.ToLower(account)
	verb := fmt.Sprintf("make %s the default Slurm account of %s", account, user)
	return c.planAccounting(ctx, g, verb, invalid, func(ctx context.Context, l ledger) (gap, error) {
		users, err := l.knownUsers(ctx, user)
		switch {
		case err != nil:
			return gap{}, err
		case !slices.ContainsFunc(users[0].Associations, func(a Association) bool { return a.Account == account }):
			return gap{}, fault.Errorf(fault.Usage, "%s is not in the account %s; add the user to it first", user, account)
		case users[0].DefaultAccount == account:
			return inPlace("the default account of %s is %s already", user, account), nil
		}
		return gap{calls: []call{l.setDefault(user, account)}}, nil
	})
}
