package cluster

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// previewedNodes is for how many nodes a preview shows the result of a template.
const previewedNodes = 5

// nodeValues are the values of a template's keys for one node.
type nodeValues struct {
	node  string
	byKey map[string]string
}

func (v nodeValues) of(key string) string { return v.byKey[key] }

// templateValues returns the values of each node, in the set's order. It refuses nodes that lack one.
func (c *Cluster) templateValues(nodes nodeset.Set, keys []string) ([]nodeValues, error) {
	var all []nodeValues
	lacking := map[string][]string{}
	for name := range nodes.All() {
		values := nodeValues{node: name, byKey: map[string]string{}}
		for _, key := range keys {
			value := c.templateValue(name, len(all), key)
			if value == "" {
				lacking[key] = append(lacking[key], name)
			}
			if strings.Contains(value, "\x00") {
				return nil, usagef("nothing was sent: the value of {%s} for %s holds a NUL byte; mend the inventory", key, name)
			}
			values.byKey[key] = value
		}
		all = append(all, values)
	}

	var gaps []string
	for _, key := range keys {
		if names := lacking[key]; len(names) > 0 {
			gaps = append(gaps, fmt.Sprintf("{%s} has no value for %v", key, nodeset.OfValid(names...)))
			delete(lacking, key)
		}
	}
	if len(gaps) > 0 {
		return nil, usagef("nothing was sent: %s; add it to the inventory, or leave those nodes out", strings.Join(gaps, ", and "))
	}
	return all, nil
}

// templateValue returns one value of the node at that place of its set, or "" if the node has none.
func (c *Cluster) templateValue(node string, index int, key string) string {
	switch key {
	case "name":
		return node
	case "host":
		return c.HostName(node)
	case "bmc":
		return c.BMCAddress(node)
	case "index":
		return strconv.Itoa(index)
	}
	recorded := c.inventory.Node(node)
	switch {
	case recorded == nil:
		return ""
	case key != "address":
		return recorded.Attributes[strings.TrimPrefix(key, "attr.")] // the rack is an attribute too
	case recorded.Address.IsValid():
		return recorded.Address.String()
	}
	return ""
}

// templateActions returns the actions of the first nodes, and the template itself for the rest.
func templateActions(nodes nodeset.Set, via, template string, textOf func(node string) string) []change.Action {
	var actions []change.Action
	rest := nodes
	for node := range nodes.All() {
		if len(actions) == previewedNodes {
			return append(actions, change.Action{Nodes: rest, Via: via, Text: "likewise, " + template})
		}
		one := nodeset.OfValid(node)
		actions = append(actions, change.Action{Nodes: one, Via: via, Text: textOf(node)})
		rest = rest.Difference(one)
	}
	return actions
}
