package bmc_test

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
)

func (r *replay) inventory() fanout.Result[bmc.Inventory] {
	return r.client().Inventory(r.t.Context(), r.nodes)[0]
}

func present(inventory bmc.Inventory, kind bmc.ItemKind) []bmc.Item {
	section, _ := inventory.Section(kind)
	return section.Present()
}

// outliersByName returns "NAME: NODES" for each comparison in which nodes differ.
func outliersByName(results fanout.Results[bmc.Inventory]) []string {
	var lines []string
	for _, c := range bmc.CompareInventories(results) {
		if c.Differs() {
			lines = append(lines, c.Name+": "+c.Outliers().String())
		}
	}
	return lines
}

// oddOneOut compares the inventory of n3 with that of two sound nodes.
func oddOneOut(sound, odd fanout.Result[bmc.Inventory]) []string {
	results := fanout.Results[bmc.Inventory]{sound, sound, odd}
	for i := range results {
		results[i].Node = fmt.Sprint("n", i+1)
	}
	return outliersByName(results)
}

func TestInventoriesOfFullCaptures(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		cpus, gpus, dimms, slots, drives, supplies int
		gibibytes                                  float64
		mac                                        string
		mostRequests                               int
	}{
		"dgx-h100":       {2, 8, 32, 32, 15, 6, 2048, "5c:ff:35:fe:04:b1", 60},
		"gb200":          {2, 4, 2, 2, 9, 0, 960, "", 45},
		"bluefield3":     {0, 0, 0, 0, 0, 0, 0, "5c:25:73:08:f3:62", 20},
		"cray-ex4252":    {2, 0, 24, 24, 0, 1, 384, "00:40:a6:96:a6:81", 60},
		"intel-s2600":    {2, 0, 6, 6, 0, 2, 48, "", 30},
		"dell-r750":      {2, 1, 16, 16, 3, 2, 512, "70:b5:e8:f0:52:dc", 20},
		"hpe-dl385":      {2, 0, 16, 32, 18, 2, 1024, "50:7c:6f:11:f2:a6", 40},
		"lenovo-sr670":   {2, 8, 16, 32, 4, 4, 1024, "0a:8f:c3:a5:8a:71", 20},
		"supermicro-821": {2, 8, 32, 32, 8, 8, 2048, "94:6d:ae:91:fb:22", 50},
		"gigabyte-h262":  {2, 0, 16, 16, 1, 2, 244.1, "b4:2e:99:ba:de:16", 15},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReplay(t, name)
			result := r.inventory()
			require.NoError(t, result.Err)
			assert.Len(t, present(result.Value, bmc.CPUItem), want.cpus)
			assert.Len(t, present(result.Value, bmc.GPUItem), want.gpus)
			assert.Len(t, present(result.Value, bmc.DIMMItem), want.dimms)
			assert.Len(t, present(result.Value, bmc.DriveItem), want.drives)
			assert.Len(t, present(result.Value, bmc.SupplyItem), want.supplies)
			assert.LessOrEqual(t, len(r.takeRequests()), want.mostRequests)

			memory, _ := result.Value.Section(bmc.DIMMItem)
			assert.Len(t, memory.Items, want.slots)
			if want.dimms > 0 {
				require.NotNil(t, memory.Bytes())
				assert.InDelta(t, want.gibibytes, math.Ldexp(float64(*memory.Bytes()), -30), 0.05)
			}
			nics := slices.DeleteFunc(present(result.Value, bmc.NICItem), func(nic bmc.Item) bool { return nic.MAC == "" })
			assert.Equal(t, want.mac, append(nics, bmc.Item{})[0].MAC)
			assert.Empty(t, oddOneOut(result, result), "each slot has a name of its own")
		})
	}
}

func TestComparingInventories(t *testing.T) {
	t.Parallel()
	const dimm = "Systems/System.Embedded.1/Memory/DIMM.Socket.B1"
	sound := newReplay(t, "dell-r750").inventory()
	lost := []string{"dimm total: n3", "dimm DIMM B1: n3"}
	for name, c := range map[string]struct {
		properties string
		want       []string
	}{
		"absent":          {`{"Status": {"State": "Absent"}}`, lost},
		"of no size":      {`{"CapacityMiB": 0, "SerialNumber": "NO DIMM"}`, lost},
		"smaller":         {`{"CapacityMiB": 16384}`, lost},
		"disabled":        {`{"Status": {"State": "Disabled"}}`, lost[1:]},
		"replaced":        {`{"SerialNumber": "4711", "PartNumber": "other", "Manufacturer": "other"}`, nil},
		"a mistyped rank": {`{"RankCount": "two"}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplay(t, "dell-r750")
			r.set(dimm, c.properties)
			odd := r.inventory()
			require.NoError(t, odd.Err)
			assert.Equal(t, c.want, oddOneOut(sound, odd))
		})
	}

	t.Run("a size that is not told is not zero", func(t *testing.T) {
		r := newReplay(t, "dell-r750")
		r.edit(dimm, func(resource jsonObject) { resource["CapacityMiB"] = nil })
		memory, _ := r.inventory().Value.Section(bmc.DIMMItem)
		assert.Len(t, memory.Present(), 16)
		assert.Nil(t, memory.Bytes())
	})
	t.Run("memory that is not listed is not lost", func(t *testing.T) {
		r := newReplay(t, "dell-r750")
		r.edit("Systems/System.Embedded.1", func(resource jsonObject) { delete(resource, "Memory") })
		assert.Equal(t, lost[:1], oddOneOut(sound, r.inventory()))
	})
}

func TestNamesThatIdentifyAMachineAreNotCompared(t *testing.T) {
	withPort := func(mac string) fanout.Result[bmc.Inventory] {
		port := bmc.Item{Name: "eth-" + strings.ToUpper(strings.ReplaceAll(mac, ":", "")), MAC: mac}
		sections := []bmc.Section{{Kind: bmc.NICItem, Items: []bmc.Item{port}}}
		return fanout.Result[bmc.Inventory]{Value: bmc.Inventory{Protocol: bmc.Redfish, Sections: sections}}
	}
	assert.Empty(t, oddOneOut(withPort("02:00:00:00:00:0a"), withPort("02:00:00:00:00:0b")))
}

func TestAFailedRequestCostsOnlyItsPartOfAnInventory(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		capture, path string
		kind          bmc.ItemKind
		left          int
	}{
		{"dell-r750", "Systems/System.Embedded.1/Memory/DIMM.Socket.B1", bmc.DIMMItem, 15},
		{"dell-r750", "Systems/System.Embedded.1/Memory", bmc.DIMMItem, 0},
		{"hpe-dl385", "Systems/1/Storage/DA000000", bmc.DriveItem, 17},
		{"supermicro-821", "Chassis/1/PCIeDevices/GPU3/PCIeFunctions", bmc.GPUItem, 7},
		{"lenovo-sr670", "Chassis/1", bmc.SupplyItem, 0},
		{"gb200", "Systems/HGX_Baseboard_0/Processors/GPU_2", bmc.GPUItem, 3},
	} {
		t.Run(c.capture+" "+c.path, func(t *testing.T) {
			r := newReplay(t, c.capture)
			sound := r.inventory()
			r.breakPath(c.path, answerWith(http.StatusInternalServerError, ""))
			odd := r.inventory()
			assert.ErrorIs(t, odd.Err, bmc.ErrIncomplete)
			assert.ErrorContains(t, odd.Err, c.path)
			section, _ := odd.Value.Section(c.kind)
			assert.True(t, section.Incomplete)
			assert.Len(t, section.Present(), c.left)
			assert.Len(t, present(odd.Value, bmc.CPUItem), 2)
			assert.Empty(t, oddOneOut(sound, odd), "what could not be read is not lost")
		})
	}
}
