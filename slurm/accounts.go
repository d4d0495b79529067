package slurm

import (
	"cmp"
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// An Account is an account of this cluster.
type Account struct {
	Name, Parent              string
	Shares                    Shares
	Organization, Description string
	Coordinators              []string // also those of its parents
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

func noAccount(name string) error {
	return fault.Errorf(fault.Usage, "the cluster has no account %s; check the name, or add the account first", name)
}

// Accounts returns the cluster's accounts, sorted by name.
func (c *Client) Accounts(ctx context.Context) ([]Account, error) {
	l, err := c.ledger(ctx)
	if err != nil {
		return nil, err
	}
	return l.accounts(ctx)
}

// account returns an account that must exist.
func (l ledger) account(ctx context.Context, name string) (Account, error) {
	accounts, err := l.accounts(ctx, name)
	if err != nil || len(accounts) == 0 {
		return Account{}, cmp.Or(err, noAccount(name))
	}
	return accounts[0], nil
}
