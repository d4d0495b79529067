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
				return textIf(a.user.name == "" || strings.HasPrefix(name, "max"), a.limits[name])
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
	if words[0] == "show" && words[1] == "event" {
		return c.showEvents(r, words[2:])
	}
	const keys = "name,names,cluster,account,parent,organization,description," +
		"defaultaccount,fairshare,format,withassoc,withcoord," + limitNames
	values, err := parseSettings(words[2:], keys)
	if err != nil {
		return err
	}
	if cluster := cmp.Or(values["cluster"], c.name); cluster != c.name {
		return fmt.Errorf("error: This cluster '%s' doesn't exist", cluster)
	}
	if words[0] == "show" {
		return c.showAccounting(r, words[1], values)
	}
	return c.changeAccounting(r, words[0], words[1], values)
}

// changeAccounting adds or modifies each entity that values names.
func (c *Cluster) changeAccounting(r *request, verb, entity string, values map[string]string) error {
	// Like the real sacctmgr, store text in lower case and without single quotes.
	for key, value := range values {
		if !inList(limitNames, key) {
			values[key] = strings.ReplaceAll(strings.ToLower(value), "'", "`")
		}
	}
	command := verb + " " + entity
	commands := map[string]func(name string, values map[string]string) bool{
		"add account":     c.addAccount,
		"modify account":  c.modifyAccount,
		"add user":        c.addUser,
		"modify user":     c.modifyUser,
		"add coordinator": c.addCoordinator,
	}
	apply := commands[command]
	if apply == nil {
		return notSimulated(fmt.Sprintf("the command %q", command))
	}
	if !r.Has("i") {
		return notSimulated(fmt.Sprintf("the command %q without --immediate", command))
	}
	changed := false
	for name := range strings.SplitSeq(cmp.Or(values["name"], values["names"]), ",") {
		if name != "" && apply(name, values) {
			changed = true
			c.record("%s %s", command, name)
		}
	}
	if changed {
		return nil
	}
	if verb == "add" {
		r.printf(" Nothing new added.\n")
	} else {
		r.printf(" Nothing modified\n")
	}
	return errReported
}

func (c *Cluster) showAccounting(r *request, entity string, values map[string]string) error {
	if !r.Has("P") || values["format"] == "" || !inList("association,account,user", entity) {
		return notSimulated("showing anything but associations, accounts and users, with --parsable2 and Format=,")
	}
	columns, err := parseDelimited(c.associationFields(), values["format"], "|")
	if err != nil {
		return err
	}
	allows := func(key, name string) bool { return values[key] == "" || inList(strings.ToLower(values[key]), name) }
	_, withAssociations := values["withassoc"]
	rows := c.associations(func(a association) bool {
		switch entity {
		case "account":
			return a.user.name == "" && allows("name", a.name)
		case "user":
			shown := withAssociations || a.name == a.user.defaultAccount
			return a.user.name != "" && allows("name", a.user.name) && shown
		}
		return allows("account", a.name)
	})
	printRows(r, columns, rows, "n")
	return nil
}
