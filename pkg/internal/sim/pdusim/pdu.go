// Package pdusim is a simulated rack PDU: an SNMPv2c agent on loopback with APC's
// rPDU tables.
package pdusim

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gosnmp/gosnmp"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/loopback"
)

// The communities of every PDU.
const (
	ReadCommunity  = "public"
	WriteCommunity = "simulated"
)

const (
	outletCount   = 24
	rPDU          = ".1.3.6.1.4.1.318.1.1.12."
	commandColumn = rPDU + "3.3.1.1.4."
	volts         = 230
	maxRecords    = 200_000
)

// A Fault is what is wrong with a PDU. Package clustertest explains each.
type Fault int

// The faults.
const (
	Healthy Fault = iota
	Silent
	LosesReplies
	Refuses
	Stuck
)

// Options connect a PDU to what it feeds. The functions may be nil.
type Options struct {
	// OnCommand is called for each command that is carried out: on, off or reboot.
	OnCommand func(outlet int, command string)
	// OnPower is called when an outlet goes on or off.
	OnPower func(outlet int, on bool)
	// Watts returns what a live outlet delivers.
	Watts func(outlet int) int
}

// A PDU is one running agent. It is safe for concurrent use.
type PDU struct {
	options Options
	conn    net.PacketConn
	done    chan struct{}

	mu       sync.Mutex
	off      [outletCount + 1]bool
	fault    Fault
	commands []string
	requests int
}

// Start starts a PDU whose outlets are all on. The caller must close it.
func Start(options Options) (*PDU, error) {
	conn, err := loopback.ListenUDP()
	if err != nil {
		return nil, err
	}
	p := &PDU{options: options, conn: conn, done: make(chan struct{})}
	go p.serve()
	return p, nil
}

// Close stops the PDU.
func (p *PDU) Close() error {
	err := p.conn.Close()
	<-p.done
	return err
}

// Addr returns host:port.
func (p *PDU) Addr() string { return p.conn.LocalAddr().String() }

// SetFault replaces the fault.
func (p *PDU) SetFault(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// Seen returns the commands that were carried out, and how many requests came.
func (p *PDU) Seen() (commands []string, requests int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.commands), p.requests
}

func (p *PDU) serve() {
	defer close(p.done)
	buffer := make([]byte, 2048)
	for {
		n, from, err := p.conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		packet, err := new(gosnmp.GoSNMP).SnmpDecodePacket(buffer[:n])
		if err != nil || !p.answer(packet) {
			continue
		}
		if reply, err := packet.MarshalMsg(); err == nil {
			_, _ = p.conn.WriteTo(reply, from) // datagrams get lost
		}
	}
}

// answer turns a request into its reply, and reports whether that is to be sent.
func (p *PDU) answer(packet *gosnmp.SnmpPacket) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	known := packet.Community == ReadCommunity || packet.Community == WriteCommunity
	if p.fault == Silent || !known || packet.Version != gosnmp.Version2c {
		return false
	}
	kind := packet.PDUType
	asked := packet.Variables
	packet.PDUType = gosnmp.GetResponse
	if kind == gosnmp.SetRequest {
		packet.Error = p.set(packet)
		return p.fault != LosesReplies
	}
	rows := p.rows()
	packet.Variables = nil
	for _, v := range asked {
		i, found := slices.BinarySearchFunc(rows, parseOID(v.Name), func(row gosnmp.SnmpPDU, oid []int) int {
			return slices.Compare(parseOID(row.Name), oid)
		})
		count := 1
		switch {
		case kind == gosnmp.GetRequest && !found:
			packet.Variables = append(packet.Variables, gosnmp.SnmpPDU{Name: v.Name, Type: gosnmp.NoSuchInstance})
			continue
		case kind == gosnmp.GetBulkRequest:
			count = int(packet.MaxRepetitions)
		}
		if found && kind != gosnmp.GetRequest {
			i++
		}
		packet.Variables = append(packet.Variables, rows[i:min(i+count, len(rows))]...)
		if i+count > len(rows) {
			packet.Variables = append(packet.Variables, gosnmp.SnmpPDU{Name: v.Name, Type: gosnmp.EndOfMibView})
		}
	}
	return true
}

func parseOID(oid string) []int {
	var parts []int
	for part := range strings.SplitSeq(strings.TrimPrefix(oid, "."), ".") {
		n, _ := strconv.Atoi(part) // they were decoded from numbers
		parts = append(parts, n)
	}
	return parts
}

// rows returns every value that the PDU serves, in the order of their OIDs.
func (p *PDU) rows() []gosnmp.SnmpPDU {
	var names, states []gosnmp.SnmpPDU
	watts := 0
	for n := 1; n <= outletCount; n++ {
		state := 1
		if p.off[n] {
			state = 2
		} else if p.options.Watts != nil {
			watts += p.options.Watts(n)
		}
		names = append(names, gosnmp.SnmpPDU{
			Name:  fmt.Sprint(rPDU, "3.5.1.1.2.", n),
			Type:  gosnmp.OctetString,
			Value: fmt.Sprint("Outlet ", n),
		})
		states = append(states, gosnmp.SnmpPDU{
			Name:  fmt.Sprint(rPDU, "3.5.1.1.4.", n),
			Type:  gosnmp.Integer,
			Value: state,
		})
	}
	return slices.Concat([]gosnmp.SnmpPDU{
		{Name: rPDU + "1.5.0", Type: gosnmp.OctetString, Value: "Acme SP-24"},
		{Name: rPDU + "1.16.0", Type: gosnmp.Integer, Value: watts},
		{Name: rPDU + "2.3.1.1.2.1", Type: gosnmp.Gauge32, Value: uint(watts * 10 / volts)},
	}, names, states)
}

var commandNames = map[any]string{1: "on", 2: "off", 3: "reboot"}

// set carries out a command for one outlet.
func (p *PDU) set(packet *gosnmp.SnmpPacket) gosnmp.SNMPError {
	if packet.Community != WriteCommunity {
		return gosnmp.NoAccess
	}
	if p.fault == Refuses || len(packet.Variables) != 1 {
		return gosnmp.GenErr
	}
	v := packet.Variables[0]
	outlet, err := strconv.Atoi(strings.TrimPrefix(v.Name, commandColumn))
	if err != nil || outlet < 1 || outlet > outletCount {
		return gosnmp.NotWritable
	}
	if v.Type != gosnmp.Integer || commandNames[v.Value] == "" {
		return gosnmp.WrongValue
	}
	command := commandNames[v.Value]
	if len(p.commands) < maxRecords {
		p.commands = append(p.commands, fmt.Sprint(outlet, " ", command))
	}
	if p.options.OnCommand != nil {
		p.options.OnCommand(outlet, command)
	}
	if command != "on" {
		p.power(outlet, false)
	}
	if command != "off" {
		p.power(outlet, true)
	}
	return gosnmp.NoError
}

// power switches an outlet, unless the PDU is stuck.
func (p *PDU) power(outlet int, on bool) {
	isOn := !p.off[outlet]
	if isOn == on || p.fault == Stuck {
		return
	}
	p.off[outlet] = !on
	if p.options.OnPower != nil {
		p.options.OnPower(outlet, on)
	}
}
