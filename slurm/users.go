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
	Name           string
	DefaultAccount string
	// AdminLevel is None, Operator or Administrator.
	AdminLevel string
	// Associations come without their limits.
	Associations []Association
}

// userFormat has the fields of sacctmgr, in the order in which readUserRow takes them.
const userFormat = "User,DefaultAccount,AdminLevel,Account,Partition,Fairshare"

// readUserRow reads a user with one association, since sacctmgr prints a row for each.
func readUserRow(r *report.Row) User {
	user := User{Name: r.Text(), DefaultAccount: r.Text(), AdminLevel: r.Text()}
	user.Associations = []Association{{Account: r.Text(), User: user.Name, Partition: r.Text(), Shares: readShares(r)}}
	return user
}

// Users returns the named users, or all of the cluster's, sorted by name. A name
// that the cluster does not have is an error.
func (c *Client) Users(ctx context.Context, names ...string) ([]User, error) {
	if err := checkNames("user", names...); err != nil {
		return nil, err
	}
	db, err := c.database(ctx)
	if err != nil {
		return nil, err
	}
	return db.knownUsers(ctx, names...)
}

// knownUsers is like users, but refuses a name that the cluster does not have.
func (db database) knownUsers(ctx context.Context, names ...string) ([]User, error) {
	users, err := db.users(ctx, names...)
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

// users returns those of the named users that the cluster has. With no name it returns all.
func (db database) users(ctx context.Context, names ...string) ([]User, error) {
	query := append([]string{"user", "WithAssoc", "where"}, listOption("Name", names)...)
	rows, err := showRows(ctx, db, query, userFormat, readUserRow)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b User) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), compareAssociations(a.Associations[0], b.Associations[0]))
	})

	var users []User
	for _, row := range rows {
		if row.Associations[0].Account == "" {
			continue // the user is only on other clusters
		}
		last := len(users) - 1
		if last >= 0 && users[last].Name == row.Name {
			users[last].Associations = append(users[last].Associations, row.Associations...)
		} else {
			users = append(users, row)
		}
	}
	return users, nil
}

func noUser(name string) error {
	return fault.Errorf(fault.Usage, "the cluster has no Slurm user %s; check the name, or add the user first", name)
}
