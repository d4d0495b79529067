// Package fabricsim simulates an InfiniBand fabric: the programs that look at all
// of it, and those that each node has for its adapter.
package fabricsim

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// A Fabric is switches with nodes on them. It is put together before the site serves.
type Fabric struct{ adapters []*Adapter }

// firstNodeLID leaves room for the switches, whose LIDs are their numbers.
const firstNodeLID = 101

// Plug adds an adapter, whose GUID is made of its host's first MAC.
func (f *Fabric) Plug(a *Adapter) error {
	mac, err := net.ParseMAC(a.Host.Inventory["macs"].([]string)[0])
	if err != nil {
		return err
	}
	a.guid = binary.BigEndian.Uint64(slices.Concat(mac[:3], []byte{3, 0}, mac[3:]))
	a.lid = firstNodeLID + len(f.adapters)
	f.adapters = append(f.adapters, a)
	a.Host.Link = &sim.Link{}
	a.plantSysfs()
	a.Host.Install("ibstat", a.ibstat)
	a.Host.Install("mlxlink", a.mlxlink)
	a.Host.Install("mlxconfig", a.mlxconfig)
	return nil
}

// InstallTools lets a host look at the fabric.
func (f *Fabric) InstallTools(host *sim.Host) {
	host.Install("iblinkinfo", f.iblinkinfo)
	host.Install("perfquery", f.perfquery)
	host.Install("ibqueryerrors", f.ibqueryerrors)
}

type port struct {
	guid         uint64
	name         string
	lid          int
	number       int
	symbolErrors int
}

// ends returns the two ports that the adapter's cable connects.
func (a *Adapter) ends() (node, leaf port) {
	node = port{guid: a.guid, name: a.Host.Name + " " + device, lid: a.lid, number: 1}
	leaf = port{
		guid:         0x0200000200000000 + uint64(a.Switch),
		name:         fmt.Sprintf("leaf%02d", a.Switch),
		lid:          a.Switch,
		number:       a.SwitchPort,
		symbolErrors: int(a.Host.Link.SymbolErrors.Load()),
	}
	return node, leaf
}

// parseDiagFlags parses the arguments of a program of infiniband-diags. It fails if they name
// another port than the only one that a host has.
func parseDiagFlags(p *shell.Process, spec string, operands int) (shell.Flags, bool) {
	flags, ok := p.Flags("C,Ca= P,Port= "+spec, operands, operands)
	if !ok {
		return flags, false
	}
	adapter := flags.Value("C", device)
	number := flags.Value("P", "1")
	if adapter != device || number != "1" {
		p.Failf("Failed to open %s port %s", adapter, number)
		return flags, false
	}
	return flags, true
}

func (f *Fabric) iblinkinfo(p *shell.Process) int {
	flags, ok := parseDiagFlags(p, "l,line", 0)
	if !ok {
		return shell.StatusUsage
	}
	if !flags.Has("l") {
		return p.Failf("only -l is simulated")
	}
	const near = `0x%016x "%30s" %6d %4d[  ] ==(`
	for _, a := range f.adapters {
		node, leaf := a.ends()
		if a.down() {
			p.Printf(near+"                Down/ Polling)==>             [  ] \"\" ( )\n",
				leaf.guid, leaf.name, leaf.lid, leaf.number)
			continue
		}
		for _, ends := range [][2]port{{node, leaf}, {leaf, node}} {
			from, to := ends[0], ends[1]
			p.Printf(near+" 4X        53.125 Gbps Active/  LinkUp)==>  0x%016x %6d %4d[  ] %q ( )\n",
				from.guid, from.name, from.lid, from.number, to.guid, to.lid, to.number, to.name)
		}
	}
	return 0
}

func (f *Fabric) perfquery(p *shell.Process) int {
	flags, ok := parseDiagFlags(p, "", 2)
	if !ok {
		return shell.StatusUsage
	}
	for _, a := range f.adapters {
		node, leaf := a.ends()
		for _, end := range []port{leaf, node} {
			if fmt.Sprint(end.lid, end.number) != strings.Join(flags.Operands, " ") || end == node && a.down() {
				continue
			}
			p.Printf("# Port counters: Lid %d port %d (CapMask: 0x5A00)\n", end.lid, end.number)
			field := func(name string, value int) {
				p.Printf("%s:%s%d\n", name, strings.Repeat(".", 32-len(name)), value)
			}
			field("PortSelect", end.number)
			field("SymbolErrorCounter", end.symbolErrors)
			field("LinkErrorRecoveryCounter", 0)
			field("LinkDownedCounter", 0)
			field("PortRcvErrors", 0)
			field("PortXmitDiscards", 0)
			field("PortXmitData", 0)
			return 0
		}
	}
	p.Printf("perfquery: iberror: failed: classportinfo query\n")
	return 255
}

func (f *Fabric) ibqueryerrors(p *shell.Process) int {
	if _, ok := parseDiagFlags(p, "switch threshold-file=", 0); !ok {
		return shell.StatusUsage
	}
	bad := 0
	for _, a := range f.adapters {
		if _, leaf := a.ends(); leaf.symbolErrors > 0 {
			bad++
			p.Printf("Errors for %#x %q\n", leaf.guid, leaf.name)
			p.Printf("   GUID %#x port %d: [SymbolErrorCounter == %d]\n", leaf.guid, leaf.number, leaf.symbolErrors)
		}
	}
	p.Printf("\n## Summary: %d ports checked, %d ports have errors beyond threshold\n", 2*len(f.adapters), bad)
	return min(bad, 1)
}
