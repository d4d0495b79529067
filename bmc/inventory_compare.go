package bmc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

var itemKinds = []ItemKind{SystemItem, ChassisItem, CPUItem, DIMMItem, GPUItem, DriveItem, NICItem, AdapterItem, SupplyItem, FRUItem}

// CompareInventories groups nodes by their hardware. For each kind there is a comparison of
// the totals, such as "dimm total", and one for each slot that some node has filled.
//
// Serial numbers and MACs do not count. Nor does the make of a DIMM, which varies within one
// delivery. A node lacks an item only if it has listed all items of that kind.
func CompareInventories(results fanout.Results[Inventory]) []Comparison {
	var comparisons []Comparison
	for _, kind := range itemKinds {
		comparisons = append(comparisons, compareSections(results, kind)...)
	}
	return comparisons
}

// compareSections compares the items of one kind.
func compareSections(results fanout.Results[Inventory], kind ItemKind) []Comparison {
	var totals, slots fanout.Results[[]Setting]
	var incompleteNodes []string
	for _, r := range results {
		// An inventory over one protocol says nothing about the kinds of the other.
		isComparable := len(r.Value.Sections) > 0 && (r.Value.Protocol == IPMI) == (kind == FRUItem)
		if !isComparable {
			continue
		}
		section, isListed := r.Value.Section(kind)
		total := Setting{Name: string(kind) + " total", Value: "not listed"}
		if isListed {
			total.Value = section.total()
			slots = append(slots, fanout.Result[[]Setting]{Node: r.Node, Value: section.settings()})
		}
		if section.Incomplete {
			incompleteNodes = append(incompleteNodes, r.Node)
		} else {
			totals = append(totals, fanout.Result[[]Setting]{Node: r.Node, Value: []Setting{total}})
		}
	}
	if len(slots) == 0 {
		return nil
	}
	bySlot := Compare(slots)
	mayHaveMore := nodeset.OfValid(incompleteNodes...)
	for i, c := range bySlot {
		bySlot[i].Absent = c.Absent.Difference(mayHaveMore)
	}
	return append(Compare(totals), bySlot...)
}

// total counts the items, and adds their size if that is known.
func (s Section) total() string {
	text := strconv.Itoa(len(s.Present()))
	if bytes := s.Bytes(); bytes != nil {
		text += ", " + sizeText(s.Kind, *bytes)
	}
	return text
}

// settings returns, by slot, what is equal between machines that were built alike.
func (s Section) settings() []Setting {
	var settings []Setting
	for i, item := range s.Items {
		if item.Absent {
			continue
		}
		slot := item.Name
		if item.isNamedAfterItself() {
			slot = "#" + strconv.Itoa(i+1)
		}
		words := []string{cmp.Or(item.Model, item.PartNumber), item.Type, item.Size(s.Kind)}
		if s.Kind == DIMMItem {
			words = words[1:]
		}
		if item.Disabled {
			words = append(words, "disabled")
		}
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
		settings = append(settings, Setting{Name: string(s.Kind) + " " + slot, Value: cmp.Or(strings.Join(words, ", "), "present")})
	}
	return settings
}

// isNamedAfterItself reports whether the item's name holds its serial number or its MAC, and so is no slot's.
func (item Item) isNamedAfterItself() bool {
	const shortestSerial = 5 // a shorter one may be in a name by chance
	plain := strings.NewReplacer(":", "", "-", "", "_", "", " ", "")
	name := plain.Replace(strings.ToLower(item.Name))
	return slices.ContainsFunc([]string{item.Serial, item.MAC}, func(identity string) bool {
		identity = plain.Replace(strings.ToLower(identity))
		return len(identity) >= shortestSerial && strings.Contains(name, identity)
	})
}

// Size returns the item's size as it is sold, such as "32 cores", "64 GiB", "1920 GB" or "2400 W".
// It is empty if the BMC does not tell.
func (item Item) Size(kind ItemKind) string {
	switch {
	case item.Cores != nil:
		return fmt.Sprintf("%d cores", *item.Cores)
	case item.Bytes != nil:
		return sizeText(kind, *item.Bytes)
	case item.Watts != nil:
		return fmt.Sprintf("%g W", *item.Watts)
	default:
		return ""
	}
}

// sizeText gives memory in binary units and drives in decimal ones, to a tenth.
func sizeText(kind ItemKind, bytes int64) string {
	unit := "GB"
	size := float64(bytes) / 1e9
	if kind == DIMMItem {
		unit = "GiB"
		size = float64(bytes) / (1 << 30)
	}
	rounded := math.Round(size*10) / 10
	return strconv.FormatFloat(cmp.Or(rounded, size), 'f', -1, 64) + " " + unit
}
