package view

import (
	"cmp"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
)

// Inventory is the JSON of one node's hardware.
type Inventory struct {
	Node     string       `json:"node"`
	Protocol bmc.Protocol `json:"protocol,omitempty"`
	// Totals lacks a kind that the BMC does not list, or that could not be read whole.
	Totals     map[bmc.ItemKind]InventoryTotal `json:"totals"`
	Items      []InventoryItem                 `json:"items"`
	Incomplete []bmc.ItemKind                  `json:"incomplete,omitempty"`
	Error      string                          `json:"error,omitempty"`
}

// InventoryTotal is the JSON of all items of one kind, without the empty slots.
type InventoryTotal struct {
	Count int    `json:"count"`
	Bytes *int64 `json:"bytes,omitempty"`
}

// InventoryItem is the JSON of a piece of hardware, or of its empty slot.
type InventoryItem struct {
	Kind         bmc.ItemKind `json:"kind"`
	Name         string       `json:"name"`
	Absent       bool         `json:"absent,omitempty"`
	Disabled     bool         `json:"disabled,omitempty"`
	Manufacturer string       `json:"manufacturer,omitempty"`
	Model        string       `json:"model,omitempty"`
	Type         string       `json:"type,omitempty"`
	PartNumber   string       `json:"partNumber,omitempty"`
	Serial       string       `json:"serial,omitempty"`
	MAC          string       `json:"mac,omitempty"`
	Cores        *int         `json:"cores,omitempty"`
	Bytes        *int64       `json:"bytes,omitempty"`
	Watts        *float64     `json:"watts,omitempty"`

	size string
}

func newInventoryItem(kind bmc.ItemKind, item bmc.Item) InventoryItem {
	return InventoryItem{
		Kind:         kind,
		Name:         item.Name,
		Absent:       item.Absent,
		Disabled:     item.Disabled,
		Manufacturer: item.Manufacturer,
		Model:        item.Model,
		Type:         item.Type,
		PartNumber:   item.PartNumber,
		Serial:       item.Serial,
		MAC:          item.MAC,
		Cores:        item.Cores,
		Bytes:        item.Bytes,
		Watts:        item.Watts,
		size:         item.Size(kind),
	}
}

func newInventory(r fanout.Result[bmc.Inventory]) Inventory {
	inventory := Inventory{
		Node:     r.Node,
		Protocol: r.Value.Protocol,
		Totals:   map[bmc.ItemKind]InventoryTotal{},
		Error:    ErrorText(r.Err),
	}
	for _, section := range r.Value.Sections {
		if section.Incomplete {
			inventory.Incomplete = append(inventory.Incomplete, section.Kind)
		} else {
			inventory.Totals[section.Kind] = InventoryTotal{Count: len(section.Present()), Bytes: section.Bytes()}
		}
		for _, item := range section.Items {
			inventory.Items = append(inventory.Items, newInventoryItem(section.Kind, item))
		}
	}
	return inventory
}

// An inventoryLine is a row of the table: an item, or a node's error.
type inventoryLine struct {
	InventoryItem
	node      string
	errorText string
}

func (l inventoryLine) cells(row *render.Row) {
	row.Cell("NODE", l.node)
	row.Cell("KIND", string(l.Kind))
	row.Cell("NAME", l.Name)
	row.Cell("+MAKER", l.Manufacturer)
	row.Cell("MODEL", cmp.Or(l.Model, l.PartNumber))
	row.Cell("+PART", l.PartNumber)
	row.Cell("+TYPE?", l.Type)
	row.Cell("SIZE?", l.size)
	row.Cell("SERIAL", l.Serial)
	row.Cell("MAC?", l.MAC)
	row.Cell("STATE?", textIf(l.Absent, "absent")+textIf(l.Disabled, "disabled"))
	row.Cell("ERROR?", l.errorText)
}

// Inventories is the result of bmc inventory. Its table has a row for each item, and one for a node's error.
func Inventories(results fanout.Results[bmc.Inventory]) render.Result {
	rows := convert(results, newInventory)
	var lines []inventoryLine
	for _, inventory := range rows {
		for _, item := range inventory.Items {
			lines = append(lines, inventoryLine{InventoryItem: item, node: inventory.Node})
		}
		if inventory.Error != "" {
			lines = append(lines, inventoryLine{node: inventory.Node, errorText: inventory.Error})
		}
	}
	return withOutcomes(render.Result{Value: rows, Table: render.TableOf(lines, inventoryLine.cells)}, results)
}
