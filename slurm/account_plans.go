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
	// Organization is that of the [Options] if empty. If that is empty too, Slurm fills it in.
	Organization string
	// Description is filled in by Slurm if empty.
	Description string
}

func (a NewAccount) check() error {
	// sacctmgr ends a text at a quote, and puts the text into SQL as it is.
	const forbidden = `|"\`
	if err := checkNames("account", a.Name); err != nil {
		return err
	}
	if err := checkOptionalName("account", a.Parent); err != nil {
		return err
	}
	if err := checkText("organization", a.Organization, forbidden); err != nil {
		return err
	}
	return checkText("description", a.Description, forbidden)
}

// PlanAddAccount plans to add an account to the cluster. An account that exists already is
// left [Unchanged]. It is an error if that account has another parent than the one asked for.
func (c *Client) PlanAddAccount(ctx context.Context, g change.Gate, a NewAccount) (*change.Plan[Effect], error) {
	a.Organization = cmp.Or(a.Organization, c.options.Organization)
	return c.planAccounting(ctx, g, accountingChange{
		verb:     "add the Slurm account " + strings.ToLower(a.Name),
		invalid:  a.check(),
		findWork: a.findWork,
	})
}

func (a NewAccount) findWork(ctx context.Context, db database) (remainingWork, error) {
	name := strings.ToLower(a.Name)
	parent := strings.ToLower(cmp.Or(a.Parent, "root"))
	accounts, err := db.accounts(ctx, name, parent)
	if err != nil {
		return remainingWork{}, err
	}
	for _, old := range accounts {
		if old.Name != name {
			continue
		}
		if a.Parent != "" && old.Parent != parent {
			const refusal = "the account %s exists, but not under %s; sacctmgr can move it"
			return remainingWork{}, fault.Errorf(fault.Usage, refusal, name, parent)
		}
		const note = "the account %s exists already, and keeps its organization (%s) and description (%s)"
		return nothingToDo(note, name, old.Organization, old.Description), nil
	}
	if len(accounts) == 0 {
		return remainingWork{}, noAccount(parent)
	}

	add := sacctmgr("add", "account", "Name="+name, "Cluster="+db.cluster, "Parent="+parent)
	if a.Organization != "" {
		add.argv = append(add.argv, `Organization="`+a.Organization+`"`)
	}
	if a.Description != "" {
		add.argv = append(add.argv, `Description="`+a.Description+`"`)
	}
	return remainingWork{calls: []call{add}}, nil
}

// PlanAddCoordinators plans to let users of the cluster manage an account and
// those below it. Slurm keeps coordinators for the whole database, and not for
// each cluster.
func (c *Client) PlanAddCoordinators(
	ctx context.Context, g change.Gate, account string, users ...string,
) (*change.Plan[Effect], error) {
	invalid := checkCoordinators(account, users)
	account = strings.ToLower(account)
	return c.planAccounting(ctx, g, accountingChange{
		verb:    fmt.Sprintf("let %s coordinate the Slurm account %s", strings.Join(users, ", "), account),
		invalid: invalid,
		findWork: func(ctx context.Context, db database) (remainingWork, error) {
			return db.workForCoordinators(ctx, account, users)
		},
	})
}

func checkCoordinators(account string, users []string) error {
	if len(users) == 0 {
		return fault.Errorf(fault.Usage, "name at least one user")
	}
	if err := checkNames("account", account); err != nil {
		return err
	}
	return checkNames("user", users...)
}

func (db database) workForCoordinators(ctx context.Context, name string, userNames []string) (remainingWork, error) {
	account, err := db.account(ctx, name)
	if err != nil {
		return remainingWork{}, err
	}
	users, err := db.knownUsers(ctx, userNames...)
	if err != nil {
		return remainingWork{}, err
	}
	var missing []string
	for _, user := range users {
		if !slices.Contains(account.Coordinators, user.Name) {
			missing = append(missing, user.Name)
		}
	}
	if len(missing) == 0 {
		return nothingToDo("the coordinators of %s are %s already", name, strings.Join(account.Coordinators, ", ")), nil
	}
	add := sacctmgr("add", "coordinator", "Account="+name, "Names="+strings.Join(missing, ","))
	const note = "a coordinator manages the account and those below it on every cluster of the accounting database"
	return remainingWork{calls: []call{add}, notes: []string{note}}, nil
}

// PlanSetShares plans to set the fair-share weight of an account, and not of its users.
func (c *Client) PlanSetShares(
	ctx context.Context, g change.Gate, account string, shares Shares,
) (*change.Plan[Effect], error) {
	invalid := checkNames("account", account)
	if invalid == nil {
		_, invalid = ParseShares(shares.String()) // this refuses a number that is out of range
	}
	account = strings.ToLower(account)
	return c.planAccounting(ctx, g, accountingChange{
		verb:    fmt.Sprintf("set the shares of the Slurm account %s to %v", account, shares),
		invalid: invalid,
		findWork: func(ctx context.Context, db database) (remainingWork, error) {
			return db.workForShares(ctx, account, shares)
		},
	})
}

func (db database) workForShares(ctx context.Context, account string, shares Shares) (remainingWork, error) {
	associations, err := db.associations(ctx, account)
	if err != nil {
		return remainingWork{}, err
	}
	if len(associations) == 0 {
		return remainingWork{}, noAccount(account)
	}
	old := associations[0].Shares // the account's own association sorts first
	if old == shares {
		return nothingToDo("the shares of %s are %v already", account, shares), nil
	}
	setting := "Fairshare=" + shares.String()
	modify := sacctmgr("modify", "account", "where", "Name="+account, "Cluster="+db.cluster, "set", setting)
	note := fmt.Sprintf("this replaces the shares of %s: %v", account, old)
	return remainingWork{calls: []call{modify}, notes: []string{note}}, nil
}
