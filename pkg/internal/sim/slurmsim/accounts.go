package slurmsim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

// limitNames are the settings that an account stores as they are given.
const limitNames = "grpjobs,grpsubmit,grpwall,grptres,maxjobs,maxsubmit,maxwall,maxtres"

type account struct {
	name         string
	organization string
	description  string
	parent       *account // nil for root
	coordinators []string
	shares       string
	limits       map[string]string // by the names in limitNames
}

type user struct {
	name           string
	defaultAccount string
	adminLevel     string
	accounts       []string
}

// An association is an account, or a user in one.
type association struct {
	*account
	user user // zero for the account itself
}

func (c *Cluster) addFirstAccounts() {
	root := &account{name: "root", organization: "root", description: "default root account", shares: "1"}
	c.accounts = []*account{root, {name: "proj", organization: "proj", description: "proj", parent: root, shares: "1"}}
	c.users = []*user{
		{name: "root", defaultAccount: "root", adminLevel: "Administrator", accounts: []string{"root"}},
		{name: sim.Operator.Name, defaultAccount: "proj", adminLevel: "Administrator", accounts: []string{"proj"}},
	}
}

func (c *Cluster) account(name string) *account {
	if i := slices.IndexFunc(c.accounts, func(a *account) bool { return a.name == name }); i >= 0 {
		return c.accounts[i]
	}
	return nil
}

func (c *Cluster) user(name string) *user {
	if i := slices.IndexFunc(c.users, func(u *user) bool { return u.name == name }); i >= 0 {
		return c.users[i]
	}
	return nil
}

func (c *Cluster) associations(keep func(association) bool) []association {
	var found []association
	for _, a := range c.accounts {
		found = append(found, association{account: a})
		for _, u := range c.users {
			if slices.Contains(u.accounts, a.name) {
				found = append(found, association{account: a, user: *u})
			}
		}
	}
	return slices.DeleteFunc(found, func(a association) bool { return !keep(a) })
}

// allCoordinators returns the coordinators of the account and of those above it.
func (a *account) allCoordinators() []string {
	if a == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.coordinators, a.parent.allCoordinators()))))
}

func (a association) ownShares() string {
	if a.user.name != "" {
		return "1"
	}
	return a.shares
}

func (c *Cluster) addAccount(name string, values map[string]string) bool {
	parent := c.account(cmp.Or(values["parent"], "root"))
	if parent == nil || c.account(name) != nil {
		return false
	}
	c.accounts = append(c.accounts, &account{
		name:         name,
		parent:       parent,
		shares:       cmp.Or(values["fairshare"], "1"),
		description:  cmp.Or(values["description"], name),
		organization: cmp.Or(values["organization"], textIf(parent.parent != nil, parent.name), name),
	})
	return true
}

func (c *Cluster) modifyAccount(name string, values map[string]string) bool {
	a := c.account(name)
	if a == nil {
		return false
	}
	a.shares = cmp.Or(values["fairshare"], a.shares)
	if a.limits == nil {
		a.limits = map[string]string{}
	}
	for key := range strings.SplitSeq(limitNames, ",") {
		a.limits[key] = cmp.Or(values[key], a.limits[key])
	}
	return true
}

func (c *Cluster) addUser(name string, values map[string]string) bool {
	accounts := strings.Split(values["account"], ",")
	if slices.ContainsFunc(accounts, func(name string) bool { return c.account(name) == nil }) {
		return false
	}
	if c.user(name) == nil {
		c.users = append(c.users, &user{name: name, defaultAccount: accounts[0], adminLevel: "None"})
	}
	u := c.user(name)
	added := false
	for _, account := range accounts {
		if !slices.Contains(u.accounts, account) {
			u.accounts = append(u.accounts, account)
			added = true
		}
	}
	return c.modifyUser(name, values) || added
}

func (c *Cluster) modifyUser(name string, values map[string]string) bool {
	u := c.user(name)
	if u == nil || !slices.Contains(u.accounts, values["defaultaccount"]) {
		return false
	}
	u.defaultAccount = values["defaultaccount"]
	return true
}

func (c *Cluster) addCoordinator(name string, values map[string]string) bool {
	a := c.account(values["account"])
	if a == nil || c.user(name) == nil {
		return false
	}
	a.coordinators = append(a.coordinators, name)
	return true
}
