package importer

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// howToList is the fix for a file that is not what [Ansible] reads.
const howToList = "give the output of: ansible-inventory -i INVENTORY --list"

// An ansibleGroup is one key of the listing. The key "_meta" has only HostVariables.
type ansibleGroup struct {
	Hosts         []string                              `json:"hosts"`
	Children      []string                              `json:"children"`
	Variables     map[string]json.RawMessage            `json:"vars"`
	HostVariables map[string]map[string]json.RawMessage `json:"hostvars"`
}

// An ansibleListing is what ansible-inventory --list prints.
type ansibleListing map[string]ansibleGroup

// Ansible reads the JSON of ansible-inventory --list. A host's variables become its
// addresses and attributes, and each of its groups an attribute with the value "true".
func Ansible(file, text string) *Result {
	r := &Result{}
	listing, ok := r.readListing(file, text)
	if !ok {
		return r
	}
	entries := r.entriesOfHosts(file, listing)
	if len(r.Problems) > 0 {
		return r
	}

	r.Groups = map[string]nodeset.Set{}
	values := 0
	for name := range listing {
		hosts := listing.hostsOf(name)
		values += len(hosts)
		if r.refuseIfTooMany(file, values) {
			return r
		}
		if name != "all" && name != "ungrouped" && len(hosts) > 0 {
			r.Groups[name] = nodesOfHosts(hosts)
		}
	}

	variables := r.readVariables(file, listing["_meta"].HostVariables)
	for _, variable := range variables {
		variable.assign(entries)
	}
	r.addGroupAttributes(file, variables, entries)
	for _, node := range slices.Sorted(maps.Keys(entries)) {
		r.Entries = append(r.Entries, *entries[node])
	}
	return r
}

// readListing decodes the text. It reports false after a problem.
func (r *Result) readListing(file, text string) (ansibleListing, bool) {
	at := yamltree.Origin{File: file}
	var listing ansibleListing
	// The decoder's own error is not shown, since it may quote a secret.
	err := json.Unmarshal([]byte(text), &listing)
	_, hasMeta := listing["_meta"]
	if err != nil || !hasMeta {
		r.Problems.Add(at, "", "this is not Ansible's listing in JSON; %s", howToList)
		return nil, false
	}
	for _, group := range listing {
		if len(group.Variables) > 0 {
			r.Problems.Add(at, "", "here groups have variables, which only Ansible can give to their hosts; %s", howToList)
			return nil, false
		}
	}
	return listing, true
}

// entriesOfHosts returns an entry for each host, by the node's name.
func (r *Result) entriesOfHosts(file string, listing ansibleListing) map[string]*config.NodeEntry {
	hosts := slices.Collect(maps.Keys(listing["_meta"].HostVariables))
	for _, group := range listing {
		hosts = append(hosts, group.Hosts...)
	}
	entries := map[string]*config.NodeEntry{}
	for _, host := range distinct(hosts) {
		at := yamltree.Origin{File: file + ", host " + host}
		node := strings.ToLower(host)
		_, notInSet := nodeset.Of(node)
		switch {
		case notInSet != nil || transport.CheckHost(node) != nil:
			r.Problems.Add(yamltree.Origin{File: file}, "", "%q is no host name; rename the host, or leave it out", host)
		case entries[node] != nil:
			r.Problems.Add(at, "", "another host differs only in its letter case; keep one")
		default:
			entries[node] = &config.NodeEntry{Origin: at, Nodes: node, Attributes: map[string]string{}}
		}
	}
	return entries
}

// hostsOf returns the hosts of a group and of all groups below it. A host may come twice.
func (l ansibleListing) hostsOf(group string) []string {
	var hosts []string
	seen := map[string]bool{group: true}
	for queue := []string{group}; len(queue) > 0; queue = queue[1:] {
		hosts = append(hosts, l[queue[0]].Hosts...)
		for _, child := range l[queue[0]].Children {
			if !seen[child] {
				seen[child] = true
				queue = append(queue, child)
			}
		}
	}
	return hosts
}

func nodesOfHosts(hosts []string) nodeset.Set {
	for i, host := range hosts {
		hosts[i] = strings.ToLower(host)
	}
	return nodeset.OfValid(hosts...)
}

// addGroupAttributes marks the nodes of each group, unless a variable has the group's name.
func (r *Result) addGroupAttributes(file string, variables []ansibleVariable, entries map[string]*config.NodeEntry) {
	isVariable := map[string]bool{}
	for _, variable := range variables {
		isVariable[variable.name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(r.Groups)) {
		if isVariable[name] || !isAttributeName(name) {
			r.notef("%s: the group %q does not become an attribute, since that name is not free", file, name)
			continue
		}
		for node := range r.Groups[name].All() {
			entries[node].Attributes[name] = flagValue
		}
	}
}

func isAttributeName(name string) bool { return name != "" && len(name) <= yamltree.MaxKeyLength }
