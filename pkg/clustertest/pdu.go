package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/pdusim"
)

// The communities of every simulated PDU.
const (
	PDUReadCommunity  = pdusim.ReadCommunity
	PDUWriteCommunity = pdusim.WriteCommunity
)

// A PDUFault is what is wrong with a PDU.
type PDUFault int

// The faults.
const (
	PDUHealthy      = PDUFault(pdusim.Healthy)
	PDUSilent       = PDUFault(pdusim.Silent)       // answers nothing
	PDULosesReplies = PDUFault(pdusim.LosesReplies) // carries out commands, and answers only questions
	PDURefuses      = PDUFault(pdusim.Refuses)      // answers commands with an error
	PDUStuck        = PDUFault(pdusim.Stuck)        // accepts commands, and switches nothing
)

// A PDU is a simulated rack PDU with 24 outlets, which serves APC's rPDU tables over
// SNMPv2c on 127.0.0.1. It is safe for concurrent use.
type PDU struct{ pdu *pdusim.PDU }

// StartPDU starts a PDU that belongs to no cluster. The caller must close it.
func StartPDU() (PDU, error) {
	p, err := pdusim.Start(pdusim.Options{})
	return PDU{p}, err
}

// PDU returns the PDU with a name such as pdu1-r01. It panics if there is none.
func (c *Cluster) PDU(name string) PDU {
	p := c.site.PDUs[name]
	if p == nil {
		panic(fmt.Sprintf("clustertest: there is no PDU %q", name))
	}
	return PDU{p}
}

// Close stops a PDU that came from [StartPDU].
func (p PDU) Close() error { return p.pdu.Close() }

// Addr returns host:port.
func (p PDU) Addr() string { return p.pdu.Addr() }

// SetFault replaces the PDU's fault.
func (p PDU) SetFault(fault PDUFault) { p.pdu.SetFault(pdusim.Fault(fault)) }

// Commands returns what the PDU has carried out, oldest first: "3 off", "3 on", "4 reboot".
func (p PDU) Commands() []string {
	commands, _ := p.pdu.Seen()
	return commands
}

// Requests returns how many questions and commands have arrived.
func (p PDU) Requests() int {
	_, requests := p.pdu.Seen()
	return requests
}

// simulatePDUs starts two PDUs for each rack, and plugs each node into both.
func simulatePDUs(site *sim.Site) error {
	const pdusPerRack = 2
	site.PDUs = map[string]*pdusim.PDU{}
	addresses := sim.Keys{}
	for nodes := range slices.Chunk(nodesWithHardware(site), nodesPerRack) {
		rack := &poweredRack{nodes: nodes}
		for i, node := range nodes {
			rack.liveOutlets[i] = pdusPerRack
			node.Inventory["outlets"] = []sim.Keys{{"pdu": "1", "outlet": i + 1}, {"pdu": "2", "outlet": i + 1}}
		}
		for number := 1; number <= pdusPerRack; number++ {
			name := fmt.Sprintf("pdu%d-%s", number, nodes[0].Inventory["rack"])
			p, err := pdusim.Start(pdusim.Options{
				OnPower: rack.setOutlet,
				Watts:   rack.watts,
				OnCommand: func(outlet int, command string) {
					if outlet <= len(nodes) {
						nodes[outlet-1].Record(string(OutletSwitched), fmt.Sprint(name, " ", outlet, " ", command))
					}
				},
			})
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			site.OnClose(p.Close)
			site.PDUs[name] = p
			addresses[name] = p.Addr()
		}
	}
	community := filepath.Join(site.Dir, "snmp-community")
	site.Spec.Set("credentials.snmp.password.file", community)
	site.Spec.Set("bmc.pdu", sim.Keys{
		"nameFormat": "pdu%s-%s",
		"user":       "apc",
		"snmp":       sim.Keys{"credential": "snmp", "addresses": addresses},
	})
	return os.WriteFile(community, []byte(PDUWriteCommunity+"\n"), 0o600)
}

// A poweredRack connects the PDUs of a rack to its nodes. The first node is on outlet 1.
type poweredRack struct {
	nodes       []*sim.Host
	mu          sync.Mutex
	liveOutlets [nodesPerRack]int // for each node, how many of its outlets are on
}

// setOutlet notes that one PDU has switched an outlet. A node has power while any of its outlets is
// on.
func (r *poweredRack) setOutlet(outlet int, on bool) {
	if outlet > len(r.nodes) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	live := &r.liveOutlets[outlet-1]
	if on {
		*live++
	} else {
		*live--
	}
	r.nodes[outlet-1].BMC.SetMains(*live > 0)
}

// watts returns what a live outlet delivers, which is its share of what the node draws.
func (r *poweredRack) watts(outlet int) int {
	const (
		running = 418
		standby = 12
	)
	if outlet > len(r.nodes) {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.nodes[outlet-1].IsOff() {
		return standby / r.liveOutlets[outlet-1]
	}
	return running / r.liveOutlets[outlet-1]
}
