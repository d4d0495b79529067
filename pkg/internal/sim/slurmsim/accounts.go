package slurmsim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

// limitNames are the settings that an account stores as they are given.
const limitNames = "grpjobs,grpsubmit,grpwall,grptres,maxjobs,maxsubmit,maxwall,maxtres"

type account struct {
	name, organization, description string
	parent                          *account
	coordinators                    []string
	shares                          string
	limits                          map[string]string
}

type user struct {
	name, defaultAccount, adminLevel string
	accounts                         []string
}

// An association is an account, or a user in one.
type association struct {
	*account
	user user // zero for the account itself
}

func (c *Cluster) openAccounts() {
	root := &account{name: "root", organization: "root", description: "default root account", shares: "1"}
	c.accounts = []*account{root, {name: "proj", organization: "proj", description: "proj", parent: root, shares: "1"}}
	c.users = []*user{{"root", "root", "Administrator", []string{"root"}}, {sim.Operator.Name, "proj", "Administrator", []string{"proj"}}}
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

func (c *Cluster) associations(keep func(association) bool) (found []association) {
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

func (a *account) allCoordinators() []string {
	if a == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.coordinators, a.parent.allCoordinators()))))
}

func (a association) ownShares() string { return cmp.Or(when(a.user.name != "", "1"), a.shares) }

func (c *Cluster) associationFields() []field[association] {
	fields := []field[association]{
		{"cluster", constant[association](c.name)},
		{"account", func(a association) string { return a.name }},
		{"user", func(a association) string { return a.user.name }},
		{"partition,defaultqos", constant[association]("")},
		{"qos", constant[association]("normal")},
		{"fairshare", association.ownShares},
		{"parentname", func(a association) string {
			if a.parent == nil || a.user.name != "" {
				return ""
			}
			return a.parent.name
		}},
		{"organization", func(a association) string { return a.organization }},
		{"description", func(a association) string { return a.description }},
		{"coordinators", func(a association) string { return strings.Join(a.allCoordinators(), ",") }},
		{"defaultaccount", func(a association) string { return a.user.defaultAccount }},
		{"adminlevel", func(a association) string { return a.user.adminLevel }},
	}
	for name := range strings.SplitSeq(limitNames, ",") {
		// Users inherit the Max limits, and share the Grp ones.
		fields = append(fields, field[association]{
			names: name,
			show: func(a association) string {
				return when(a.user.name == "" || strings.HasPrefix(name, "max"), a.limits[name])
			},
		})
	}
	return fields
}

func (c *Cluster) sacctmgr(r *request) error {
	words := slices.DeleteFunc(slices.Clone(r.Operands), func(word string) bool {
		return word == "where" || word == "set"
	})
	if len(words) < 2 {
		return notSimulated("the interactive mode")
	}
	values, err := settings(words[2:], "name,names,cluster,account,parent,organization,description,defaultaccount,fairshare,format,withassoc,withcoord,"+limitNames)
	if err != nil {
		return err
	}
	if cluster := cmp.Or(values["cluster"], c.name); cluster != c.name {
		return fmt.Errorf("error: This cluster '%s' doesn't exist", cluster)
	}
	if words[0] == "show" {
		return c.showAccounting(r, words[1], values)
	}
	for key, value := range values {
		if !inList(limitNames, key) {
			values[key] = strings.ReplaceAll(strings.ToLower(value), "'", "`")
		}
	}
	command := words[0] + " " + words[1]
	apply := map[string]func(name string, values map[string]string) bool{
		"add account": c.addAccount, "modify account": c.modifyAccount,
		"add user": c.addUser, "modify user": c.modifyUser, "add coordinator": c.addCoordinator,
	}[command]
	if apply == nil || !r.Has("i") {
		return notSimulated(fmt.Sprintf("the command %q%s", command, when(apply != nil, " without --immediate")))
	}
	changed := false
	for name := range strings.SplitSeq(cmp.Or(values["name"], values["names"]), ",") {
		if name != "" && apply(name, values) {
			changed = true
			c.record("%s %s", command, name)
		}
	}
	if !changed {
		r.printf(" Nothing %s\n", cmp.Or(when(words[0] == "add", "new added."), "modified"))
		return errQuiet
	}
	return nil
}

func (c *Cluster) showAccounting(r *request, entity string, values map[string]string) error {
	if !r.Has("P") || values["format"] == "" || !inList("association,account,user", entity) {
		return notSimulated("showing anything but associations, accounts and users, with --parsable2 and Format=,")
	}
	columns, err := delimited(c.associationFields(), values["format"], "|", false)
	if err != nil {
		return err
	}
	passes := func(key, name string) bool { return values[key] == "" || inList(strings.ToLower(values[key]), name) }
	_, withAssociations := values["withassoc"]
	printRows(r, columns, !r.Has("n"), c.associations(func(a association) bool {
		switch entity {
		case "account":
			return a.user.name == "" && passes("name", a.name)
		case "user":
			return a.user.name != "" && passes("name", a.user.name) && (withAssociations || a.name == a.user.defaultAccount)
		}
		return passes("account", a.name)
	}))
	return nil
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
		organization: cmp.Or(values["organization"], when(parent.parent != nil, parent.name), name),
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

func (c *Cluster) addUser(name string, values map[string]string) (added bool) {
	accounts := strings.Split(values["account"], ",")
	if slices.ContainsFunc(accounts, func(name string) bool { return c.account(name) == nil }) {
		return false
	}
	if c.user(name) == nil {
		c.users = append(c.users, &user{name: name, defaultAccount: accounts[0], adminLevel: "None"})
	}
	u := c.user(name)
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

// normalizedShares is the association's part of what it and its siblings have.
func (c *Cluster) normalizedShares(a association) string {
	above := func(a association) *account {
		if a.user.name != "" {
			return a.account
		}
		return a.parent
	}
	shares := func(a association) float64 {
		n, _ := strconv.ParseFloat(a.ownShares(), 64) // zero for parent
		return n
	}
	var total float64
	for _, sibling := range c.associations(func(other association) bool { return above(other) == above(a) }) {
		total += shares(sibling)
	}
	return fmt.Sprintf("%f", shares(a)/max(total, 1))
}

// sshare prints a cluster whose usage has just been reset.
func (c *Cluster) sshare(r *request) error {
	if !r.Has("P") || !r.Has("a") {
		return notSimulated("anything but --all --parsable2")
	}
	columns, err := delimited([]field[association]{
		{"account", func(a association) string { return when(a.user.name != "", " ") + a.name }},
		{"user", func(a association) string { return a.user.name }},
		{"rawshares", association.ownShares},
		{"normshares", c.normalizedShares},
		{"rawusage", constant[association]("0")},
		{"effectvusage", constant[association]("0.000000")},
		{"fairshare", func(a association) string { return when(a.user.name != "", "1.000000") }},
	}, r.Value("o", "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare"), "|", false)
	if err != nil {
		return err
	}
	printRows(r, columns, !r.Has("n"), c.associations(func(a association) bool { return r.passes("A", a.name) }))
	return nil
}
