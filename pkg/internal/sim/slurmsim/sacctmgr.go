package slurmsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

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
