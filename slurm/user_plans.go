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
