package exporter

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

var (
	// notInIdentifier matches what Ansible allows neither in a variable's name nor in a group's.
	notInIdentifier = lazy.Regexp(`\W`)
	// jinja matches the text that Ansible would evaluate.
	jinja = lazy.Regexp(`\{[{%#]|^#jinja2:`)
	// ansibleVariable matches the names that steer Ansible itself, such as its ssh command.
	ansibleVariable = lazy.Regexp(`^(ansible_.*|inventory_.*|groups|group_names|hostvars|omit|playbook_dir|vars)$`)
)

// Ansible writes a YAML inventory. A node's attributes and addresses are its variables.
func Ansible(site Site) (*File, error) {
	f := newFile()
	isHost := map[string]bool{}
	f.linef("all:")
	f.linef("  hosts:")
	for _, node := range site.Nodes {
		isHost[node.Name] = true
		f.linef("    %s:", config.Quote(node.Name))
		f.writeVariables(node)
	}

	names, err := f.nameGroups(site.Groups, site.DefaultSource, groupNaming{
		spell: identifier,
		isTaken: func(name string) bool {
			return name == "all" || name == "ungrouped" || isHost[name] || startsWithDigit(name)
		},
	})
	if err != nil {
		return nil, err
	}
	if len(names) > 0 {
		f.linef("  children:")
	}
	for i, group := range site.Groups {
		f.linef("    %s:", config.Quote(names[i]))
		f.linef("      hosts:")
		for node := range group.Nodes.All() {
			f.linef("        %s:", config.Quote(node))
		}
	}
	return f, nil
}

// writeVariables writes a node's addresses, and then its attributes.
func (f *File) writeVariables(node Node) {
	written := map[string]bool{}
	write := func(name, yaml string) {
		written[name] = true
		f.linef("      %s: %s", config.Quote(name), yaml)
	}
	writeIfSet := func(name, value string) {
		if value != "" {
			write(name, ansibleText(value))
		}
	}

	switch {
	case node.Address.IsValid():
		writeIfSet("ansible_host", node.Address.String())
	case node.Host != node.Name:
		writeIfSet("ansible_host", node.Host)
	}
	writeIfSet("bmc_address", node.BMC)
	writeIfSet("cid", node.CID)
	writeIfSet("boot_path", node.BootPath)
	if len(node.MACs) > 0 {
		write("macs", `["`+strings.Join(node.MACs, `", "`)+`"]`)
	}

	for _, attribute := range slices.Sorted(maps.Keys(node.Attributes)) {
		name := identifier(attribute)
		if startsWithDigit(name) {
			name = "_" + name
		}
		switch {
		case ansibleVariable().MatchString(name):
			f.omit(node.Name, "the attribute %q is left out, since Ansible would take it for a setting of its own", attribute)
		case written[name]:
			f.omit(node.Name, "the attribute %q is left out, since the variable %s is taken", attribute, name)
		default:
			write(name, ansibleText(node.Attributes[attribute]))
		}
	}
}

// ansibleText returns the YAML for a value that Ansible takes as it is.
func ansibleText(text string) string {
	if jinja().MatchString(text) {
		return "!unsafe " + strconv.Quote(text)
	}
	return config.Quote(text)
}

// identifier returns the name with an underscore for each character that Ansible does not allow.
func identifier(name string) string { return notInIdentifier().ReplaceAllString(name, "_") }

func startsWithDigit(name string) bool { return name != "" && name[0] >= '0' && name[0] <= '9' }
