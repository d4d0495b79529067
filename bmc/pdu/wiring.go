package pdu

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An outletGroup is nodes that can only be switched together because they share outlets, as
// those of a chassis do. Most groups have one node.
type outletGroup struct {
	nodes []string
	// outlets has each outlet of the nodes once.
	outlets []Outlet
}

// groupByOutlets splits the nodes into groups. It refuses a node that has no outlets, and a
// group that has a node outside the set.
func (c *Client) groupByOutlets(nodes nodeset.Set) ([]outletGroup, error) {
	unwired := nodes.Filter(func(node string) bool { return len(c.options.Outlets[node]) == 0 })
	if !unwired.IsEmpty() {
		return nil, fault.Errorf(fault.Usage,
			"nothing was sent: no outlets are recorded for %v; add outlets in the inventory", unwired)
	}

	var groups []outletGroup
	grouped := map[string]bool{}
	for node := range nodes.All() {
		if grouped[node] {
			continue
		}
		group := c.groupOf(node)
		groups = append(groups, group)
		for _, member := range group.nodes {
			grouped[member] = true
		}
	}

	reached, err := nodeset.Of(slices.Collect(maps.Keys(grouped))...)
	if err != nil {
		return nil, err
	}
	if unnamed := reached.Difference(nodes); !unnamed.IsEmpty() {
		return nil, fault.Errorf(fault.Usage,
			"nothing was sent: these outlets also feed %v; name all of %v, or use bmc power", unnamed, reached)
	}
	return groups, nil
}

// groupOf follows the wiring from a node to its outlets, from those to their other nodes, and
// so on. The node comes first in the group.
func (c *Client) groupOf(first string) outletGroup {
	group := outletGroup{nodes: []string{first}}
	seen := map[outletID]bool{}
	for i := 0; i < len(group.nodes); i++ { // the list grows on the way
		for _, outlet := range c.options.Outlets[group.nodes[i]] {
			id := c.idOf(outlet)
			if seen[id] {
				continue
			}
			seen[id] = true
			group.outlets = append(group.outlets, outlet)
			for _, node := range c.nodesOn[id] {
				if !slices.Contains(group.nodes, node) {
					group.nodes = append(group.nodes, node)
				}
			}
		}
	}
	return group
}

// listOutlets returns a line of the preview for each PDU, with the nodes' outlets on that PDU.
func (c *Client) listOutlets(nodes nodeset.Set) []change.Action {
	var pdus []string
	numbersByPDU := map[string][]int{}
	nodesByPDU := map[string][]string{}
	for node := range nodes.All() {
		for _, outlet := range c.options.Outlets[node] {
			pdu := outlet.PDU
			if numbersByPDU[pdu] == nil {
				pdus = append(pdus, pdu)
			}
			numbersByPDU[pdu] = append(numbersByPDU[pdu], outlet.Number)
			nodesByPDU[pdu] = append(nodesByPDU[pdu], node)
		}
	}
	var actions []change.Action
	for _, pdu := range pdus {
		actions = append(actions, change.Action{
			Nodes: nodeset.OfValid(nodesByPDU[pdu]...),
			Via:   pdu,
			Text:  outletRanges(numbersByPDU[pdu]),
		})
	}
	return actions
}

// outletRanges writes "outlet 4" or "outlets 1-3,7". It sorts numbers.
func outletRanges(numbers []int) string {
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	if len(numbers) == 1 {
		return fmt.Sprintf("outlet %d", numbers[0])
	}
	var ranges []string
	for len(numbers) > 0 {
		first := numbers[0]
		length := 1
		for length < len(numbers) && numbers[length] == first+length {
			length++
		}
		if length == 1 {
			ranges = append(ranges, strconv.Itoa(first))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, first+length-1))
		}
		numbers = numbers[length:]
	}
	return "outlets " + strings.Join(ranges, ",")
}
