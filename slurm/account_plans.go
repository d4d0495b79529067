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
