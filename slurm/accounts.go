package slurm

import (
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// An Account is an account of this cluster.
type Account struct {
	Name         string
	Parent       string
	Shares       Shares
	Organization string
	Description  string
	// Coordinators include those of the account's parents.
	Coordinators []string
}

// accounts returns those of the named accounts that the cluster has. With no name it returns all.
func (db database) accounts(ctx context.Context, names ...string) ([]Account, error) {
	associations, err := db.associations(ctx, names...)
	if err != nil {
		return nil, err
	}
	details, err := db.accountDetails(ctx, names)
	if err != nil {
		return nil, err
	}
	var accounts []Account
	for _, association := range associations {
		if association.User != "" {
			continue
		}
		detail := details[association.Account]
		slices.Sort(detail.Coordinators)
		accounts = append(accounts, Account{
			Name:         association.Account,
			Parent:       association.Parent,
			Shares:       association.Shares,
			Organization: detail.Organization,
			Description:  detail.Description,
			Coordinators: detail.Coordinators,
		})
	}
	return accounts, nil
}

// accountDetails returns, by name, what the database keeps of accounts for all of its clusters.
func (db database) accountDetails(ctx context.Context, names []string) (map[string]report.Account, error) {
	query := append([]string{"account", "WithCoord"}, listOption("Name", names)...)
	output, err := db.show(ctx, append(query, "Format="+report.AccountFormat)...)
	if err != nil {
		return nil, err
	}
	details, err := report.Accounts(output)
	return details, db.unreadable("sacctmgr", err)
}

func noAccount(name string) error {
	return fault.Errorf(fault.Usage, "the cluster has no account %s; check the name, or add the account first", name)
}

// Accounts returns the cluster's accounts, sorted by name.
func (c *Client) Accounts(ctx context.Context) ([]Account, error) {
	db, err := c.database(ctx)
	if err != nil {
		return nil, err
	}
	return db.accounts(ctx)
}

// account returns an account that must exist.
func (db database) account(ctx context.Context, name string) (Account, error) {
	accounts, err := db.accounts(ctx, name)
	if err != nil {
		return Account{}, err
	}
	if len(accounts) == 0 {
		return Account{}, noAccount(name)
	}
	return accounts[0], nil
}
