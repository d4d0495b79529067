package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func ExampleOptions_inventory() {
	ctx := context.Background()
	roles := func(context.Context) (map[string]nodeset.Set, error) {
		return map[string]nodeset.Set{"gpu": nodeset.MustParse("gpu[01-02]")}, nil
	}
	site, err := cluster.Open(ctx, cluster.Options{
		Inventory: []cluster.Node{
			{Name: "gpu01", Rack: "r01", BMC: "192.0.2.101"},
			{Name: "gpu02", Rack: "r02", BMC: "192.0.2.102"},
		},
		GroupSources: map[string]cluster.GroupSource{"role": roles},
	})
	if err != nil {
		log.Panic(err)
	}
	defer site.Close()
	fmt.Println(site.Select(ctx, "@role:gpu!gpu1"))
	fmt.Println(site.BMCAddress("gpu02"))
	// Output:
	// gpu02 <nil>
	// 192.0.2.102
}

func TestAnInventoryFromMemoryNeedsNoFile(t *testing.T) {
	home := newHome(t)
	home.Inventory = []cluster.Node{{Name: "gpu01", Rack: "r1"}, {Name: "gpu02", Rack: "r2"}, {Name: "mgmt01"}}
	asked := 0
	var failure error
	home.GroupSources = map[string]cluster.GroupSource{"role": func(context.Context) (map[string]nodeset.Set, error) {
		asked++
		return map[string]nodeset.Set{"gpu": nodeset.MustParse("gpu[1-2]"), "infra": nodeset.MustParse("mgmt01")}, failure
	}}
	site := home.open("groups.defaultSource=role", "groups.sources.rack.attribute=rack", `safety.protectedHosts=["@infra"]`)

	assertSelects(t, site, map[string]string{"@gpu!@rack:r1,@infra": "gpu02,mgmt01"})
	assert.Equal(t, 1, asked, "one answer serves a whole selection")

	_, err := planNothing(t, site, "gpu[01-03],mgmt01")
	protected, isProtected := errors.AsType[*change.ProtectedError](err)
	require.True(t, isProtected, err)
	assert.Equal(t, "mgmt01", protected.Nodes.String())
	unknown, isUnknown := errors.AsType[*change.UnknownError](err)
	require.True(t, isUnknown, err)
	assert.Equal(t, "gpu03", unknown.Nodes.String())

	failure = errors.New("the database is down")
	_, err = planNothing(t, site, "gpu01")
	assert.ErrorContains(t, err, "the database is down", "no change is made while the protected hosts are unknown")
}

func TestAnInventoryFromMemoryRefinesThatOfFiles(t *testing.T) {
	home := newHome(t, paperSite, paperInventory)
	fromFiles := home.open()
	nodes, err := fromFiles.Inventory(nodeset.MustParse("wlm01"))
	require.NoError(t, err)
	home.Inventory = append(nodes, cluster.Node{Name: "exe0001", Rack: "r9"}, cluster.Node{Name: "exe0005"})
	site := home.open()

	assert.Equal(t, "exe0005", site.Nodes().Difference(fromFiles.Nodes()).String())
	refined, _ := site.Node("exe0001")
	assert.Equal(t, map[string]string{"class": "exe", "rack": "r9"}, refined.Attributes)
	again, _ := site.Node("wlm01")
	assert.Equal(t, nodes[0], again)
}

func TestAnInventoryFromMemoryIsChecked(t *testing.T) {
	address := netip.MustParseAddr("192.0.2.1")
	for cause, nodes := range map[string][]cluster.Node{
		"neither a host name":      {{Name: "n[1-2]"}},
		"lower case":               {{Name: "N1"}},
		"n1 comes twice":           {{Name: "n1"}, {Name: "n1"}},
		"192.0.2.1":                {{Name: "n1", Address: address}, {Name: "n2", Address: address}},
		"the BMC of n1":            {{Name: "n1", BMC: "-oProxyCommand=x"}},
		"the MACs of n1":           {{Name: "n1", MACs: []net.HardwareAddr{{1, 2}}}},
		"an outlet of n1":          {{Name: "n1", Outlets: []cluster.NodeOutlet{{PDU: "1"}}}},
		"not as other.example.org": {{Name: "n1", Host: "other.example.org"}},
	} {
		_, err := cluster.Open(t.Context(), cluster.Options{Inventory: nodes})
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, "Options.Inventory[")
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
}
