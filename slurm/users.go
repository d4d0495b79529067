package slurm

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A User is a user who has associations on this cluster.
type User struct {
	Name, DefaultAccount string
	AdminLevel           string        // None, Operator or Administrator
	Associations         []Association // without their limits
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

func noUser(name string) error {
	return fault.Errorf(fault.Usage, "the cluster has no Slurm user %s; check the name, or add the user first", name)
}
