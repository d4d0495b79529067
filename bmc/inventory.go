package bmc

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// An ItemKind says what a piece of hardware is.
type ItemKind string

// The kinds. Over IPMI there is only FRUItem, and over Redfish there are all the others.
const (
	SystemItem  ItemKind = "system" // the host, or a board with a controller of its own
	ChassisItem ItemKind = "chassis"
	CPUItem     ItemKind = "cpu"
	DIMMItem    ItemKind = "dimm"
	GPUItem     ItemKind = "gpu"
	DriveItem   ItemKind = "drive"
	NICItem     ItemKind = "nic"     // a network port
	AdapterItem ItemKind = "adapter" // a network card
	SupplyItem  ItemKind = "supply"
	FRUItem     ItemKind = "fru"
)

// An Item is a piece of hardware, or its empty slot. What the BMC does not tell is empty or nil.
type Item struct {
	// Name is the slot's label, or else the item's id.
	Name string
	// Absent says that the slot is empty. The item then has only its name.
	Absent bool
	// Disabled says that the item is there, but out of use.
	Disabled bool

	Manufacturer string
	Model        string
	Type         string // DDR5, SSD
	PartNumber   string
	Serial       string
	MAC          string

	Cores *int
	Bytes *int64
	Watts *float64 // the most that a supply can give
}

// A Section is a node's items of one kind.
type Section struct {
	Kind  ItemKind
	Items []Item
	// Incomplete says that a request has failed, so that the node may have more.
	Incomplete bool
}

// Present returns the items, without the empty slots.
func (s Section) Present() []Item {
	return slices.DeleteFunc(slices.Clone(s.Items), func(item Item) bool { return item.Absent })
}

// Bytes returns the size of all items together. It returns nil if that of one is not known.
func (s Section) Bytes() *int64 {
	var total int64
	for _, item := range s.Present() {
		if item.Bytes == nil {
			return nil
		}
		total += *item.Bytes
	}
	if total == 0 || s.Incomplete {
		return nil
	}
	return &total
}

// An Inventory is the hardware of a node. It has no section for a kind that the BMC does not
// list, and an empty one for a kind of which the BMC lists none.
type Inventory struct {
	Protocol Protocol
	Sections []Section
}

// Section returns the items of one kind, and whether the BMC lists that kind.
func (inv Inventory) Section(kind ItemKind) (Section, bool) {
	for _, section := range inv.Sections {
		if section.Kind == kind {
			return section, true
		}
	}
	return Section{Kind: kind}, false
}

// Inventory reads the hardware of each node. If only some requests fail, the node has all the
// rest beside an error that is marked [ErrIncomplete].
func (c *Client) Inventory(ctx context.Context, nodes nodeset.Set) fanout.Results[Inventory] {
	return readAll(ctx, c.locateAll(nodes), "inventory", overAnyProtocol(driver.inventory))
}

func (d *redfishDriver) inventory(ctx context.Context) (Inventory, error) {
	survey, scope, err := d.survey(ctx)
	if err != nil {
		return Inventory{}, err
	}
	found := survey.Inventory(ctx, scope)

	inventory := Inventory{Protocol: Redfish}
	add := func(kind ItemKind, listing redfish.Listing) {
		if !listing.Offered && !listing.Incomplete {
			return
		}
		section := Section{Kind: kind, Incomplete: listing.Incomplete}
		for _, item := range listing.Items() {
			section.Items = append(section.Items, Item(item))
		}
		inventory.Sections = append(inventory.Sections, section)
	}
	add(SystemItem, found.Systems)
	add(ChassisItem, found.Chassis)
	add(CPUItem, found.CPUs)
	add(DIMMItem, found.DIMMs)
	add(GPUItem, found.GPUs)
	add(DriveItem, found.Drives)
	add(NICItem, found.NICs)
	add(AdapterItem, found.Adapters)
	add(SupplyItem, found.Supplies)
	return inventory, incomplete(survey.Err())
}

func (d ipmiDriver) inventory(ctx context.Context) (Inventory, error) {
	frus, err := ipmi.FRUs(ctx, d.link)
	if len(frus) == 0 {
		return Inventory{}, err
	}
	section := Section{Kind: FRUItem, Incomplete: err != nil}
	for _, fru := range frus {
		section.Items = append(section.Items, Item{
			Name:         strings.TrimSpace(fru.Unit + " " + fru.Area),
			Absent:       fru.Absent,
			Manufacturer: redfish.Told(fru.Manufacturer),
			Model:        redfish.Told(fru.Model),
			PartNumber:   redfish.Told(fru.PartNumber),
			Serial:       redfish.Told(fru.Serial),
		})
	}
	return Inventory{Protocol: IPMI, Sections: []Section{section}}, incomplete(err)
}
