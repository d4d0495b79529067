package sim

import (
	"crypto/ed25519"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/redfish"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// Operator is the account without privileges.
var Operator = vfs.User{Name: "demo", ID: 1000, Home: "/home/demo"}

var users = []vfs.User{vfs.Root, Operator}

// A Fault is what is wrong with a host. Package clustertest explains each.
type Fault int

// The faults.
const (
	Healthy Fault = iota
	Down
	Silent
	ChangedKey
	Hung
)

// A Machine describes a host.
type Machine struct {
	Name    string
	Kernel  string
	Vendor  string
	Product string
	Serial  string
	BIOS    string
	// Ethernet is the MAC of its card eth0, if it has one.
	Ethernet string
	// GRES is what Slurm is told that it has, such as gpu:h100:4.
	GRES string
	// Inventory is the host's entry in the NodeInventory, without its name.
	Inventory Keys
	// BehindGateway leaves the host without a port: only a jump host reaches it.
	BehindGateway bool
}

// A Host is one simulated machine. Its methods are safe for concurrent use.
type Host struct {
	Machine
	// BMC is its service processor, if it has one.
	BMC *redfish.BMC
	// Link is its InfiniBand cable, if it has one.
	Link *Link

	site       *Site
	port       int
	key        ssh.Signer
	changedKey func() ssh.Signer
	files      func() *vfs.Tree
	installed  sync.Map // of shell.Program by name
	stopped    sync.Map // the services that do not run
	boot       atomic.Pointer[boot]
	detached   atomic.Int32 // how many sessions of setsid are running

	mu          sync.Mutex
	fault       Fault
	silence     chan struct{} // open while the host is silent
	off         bool
	reinstalled bool // the next start takes as long as a reboot
	powerEvents int  // lets a reboot see that something else has happened since
	listener    net.Listener
	reserved    bool // the port is kept while the host does not listen
	conns       map[*conn]struct{}
	connections int
	commands    []Command
	logged      []journalEntry
}

// NewKey returns a throwaway key.
func NewKey() (ed25519.PrivateKey, ssh.Signer) {
	_, key, _ := ed25519.GenerateKey(nil)  // never fails with the default source
	signer, _ := ssh.NewSignerFromKey(key) // fails only for unknown types
	return key, signer
}

func newHostKey() ssh.Signer {
	_, signer := NewKey()
	return signer
}

// AddHost adds a host that has been up for some days.
func (s *Site) AddHost(machine Machine) *Host {
	h := &Host{
		Machine:    machine,
		site:       s,
		key:        newHostKey(),
		changedKey: sync.OnceValue(newHostKey),
		conns:      map[*conn]struct{}{},
	}
	h.files = sync.OnceValue(h.freshFiles)
	const uptime = (12*24 + 3) * time.Hour
	h.boot.Store(newBoot(time.Now().Add(-uptime)))
	s.Hosts = append(s.Hosts, h)
	s.byName[h.Name] = h
	return h
}

// FQDN returns the full name.
func (h *Host) FQDN() string { return h.Name + "." + Domain }

// Port returns the port of the SSH server, or 0 behind the gateway.
func (h *Host) Port() int { return h.port }

// PublicKey returns the key that the host has while it is healthy.
func (h *Host) PublicKey() ssh.PublicKey {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.key.PublicKey()
}

// Files returns root's view of the files, through which changes are not recorded.
func (h *Host) Files() vfs.View {
	view := h.files().As(vfs.Root)
	view.Quiet = true
	return view
}

// Install adds a program to /usr/bin, or replaces it.
func (h *Host) Install(name string, program shell.Program) {
	h.installed.Store(name, program)
	h.files().Plant("/usr/bin/"+name, vfs.Seed{Mode: 0o755, Program: name})
}

// Record notes a change to the host.
func (h *Host) Record(kind, object string) {
	h.site.record(Change{Host: h.Name, Kind: kind, Object: object})
}

// A Command is what a session asked for.
type Command struct {
	User string
	Argv []string
}

func (h *Host) recordCommand(user vfs.User, argv ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.commands) < maxRecords {
		h.commands = append(h.commands, Command{User: user.Name, Argv: slices.Clone(argv)})
	}
}

// Commands returns the commands so far, oldest first.
func (h *Host) Commands() []Command {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.commands)
}

// Connections returns how many connections the host has accepted.
func (h *Host) Connections() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.connections
}

// SetFault replaces the host's fault.
func (h *Host) SetFault(fault Fault) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case fault == Silent && h.silence == nil:
		h.silence = make(chan struct{})
	case fault != Silent && h.silence != nil:
		close(h.silence)
		h.silence = nil
	}
	h.fault = fault
	if fault == Down || fault == Hung {
		h.dropConnections()
	}
	return h.adjustListener()
}

// A Link is the state of a host's InfiniBand cable.
type Link struct {
	Pulled atomic.Bool
	// SymbolErrors is what its switch port has counted.
	SymbolErrors atomic.Uint32
}
