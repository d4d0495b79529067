package clustertest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/fabricsim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/slurmsim"
)

const (
	defaultNodes      = 64
	maxNodes          = 100_000
	defaultRebootTime = time.Second
)

// Options shape a cluster. The zero value gives the demo.
type Options struct {
	// Nodes is the number of compute nodes: 64 if zero, and at most 100,000.
	// Up to 1,000 have a port each. More would take too many descriptors, so
	// then all are reached through a jump host named gateway.
	Nodes int
	// SudoPassword is what sudo asks of the account demo. If empty, it does not ask.
	SudoPassword string
	// RebootTime is how long a host is away when it reboots; 1 s if zero.
	RebootTime time.Duration
	// SignHostKeys has an authority in known_hosts sign the key that a node gets when
	// it is reinstalled.
	SignHostKeys bool
	// WantRepair has Slurm take four nodes out of service, if there are 64 nodes or more: exe0013 for
	// its dead fan, exe0021 since it is hung, exe0034 for a prolog that failed once, and exe0063 for
	// its lost GPU.
	WantRepair bool
}

// simulators run in this order, after the site has its hosts and before it serves.
// Each adds programs, servers and configuration, and has a file of its own.
var simulators = []func(*sim.Site) error{
	simulateSlurm,
	simulateBMCs,
	simulatePDUs,
	simulateFabric,
	simulateGPUs,
	simulateDHCP,
	simulateSecrets,
	simulateDNS,
	simulateBoot,
}

// A Cluster is a running simulation. It is safe for concurrent use.
type Cluster struct {
	site  *sim.Site
	close func() error
}

// Start starts a cluster, which the caller must close.
func Start(options Options) (*Cluster, error) {
	if options.Nodes < 0 || options.Nodes > maxNodes {
		return nil, fmt.Errorf("a simulated cluster has 1 to %d nodes, not %d", maxNodes, options.Nodes)
	}
	site, err := sim.NewSite()
	if err != nil {
		return nil, fmt.Errorf("starting the simulated cluster: %w", err)
	}
	site.SudoPassword = options.SudoPassword
	site.RebootTime = cmp.Or(options.RebootTime, defaultRebootTime)
	site.WantRepair = options.WantRepair
	if options.SignHostKeys {
		_, site.Authority = sim.NewKey()
	}
	addHosts(site, cmp.Or(options.Nodes, defaultNodes))
	c := &Cluster{site: site, close: sync.OnceValue(site.Close)}
	if err := c.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the simulated cluster: %w", err), c.Close())
	}
	return c, nil
}

// start runs the simulators, starts the hosts, and writes the files that clients need.
func (c *Cluster) start() error {
	for _, simulator := range simulators {
		if err := simulator(c.site); err != nil {
			return err
		}
	}
	key, signer := sim.NewKey()
	if err := c.site.Serve(signer.PublicKey()); err != nil {
		return err
	}
	if c.site.WantRepair && len(c.site.Nodes) >= slurmsim.DemoNodes {
		if err := c.Host(hungNode).SetFault(Hung); err != nil {
			return err
		}
	}
	return c.writeFiles(key)
}

// Close stops all hosts and removes the scratch directory. Later calls do nothing.
func (c *Cluster) Close() error { return c.close() }

// ConfigDir returns the directory with the cluster's clusterctl configuration.
// It also holds the accounts' key, id_ed25519, and the hosts' keys, known_hosts.
func (c *Cluster) ConfigDir() string { return filepath.Join(c.site.Dir, "config") }

// SSHConfig returns the file through which ssh -F reaches the hosts.
func (c *Cluster) SSHConfig() string { return filepath.Join(c.ConfigDir(), "ssh_config") }

// A Change is something lasting that was done to a host.
type Change struct {
	Host   string
	Kind   ChangeKind
	Object string // the path or the service, if there is one
}

// String returns a line such as "exe0001 write /etc/motd".
func (c Change) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s %s", c.Host, c.Kind, c.Object), " ")
}

// A ChangeKind says what was done.
type ChangeKind string

// The kinds of change, some with their objects. A rename is a removal and a write.
const (
	FileWritten       ChangeKind = "write" // or a directory or a link made
	FileRemoved       ChangeKind = "remove"
	AttributesChanged ChangeKind = "attributes"
	Rebooted          ChangeKind = "reboot"
	ServiceStarted    ChangeKind = "start"
	ServiceStopped    ChangeKind = "stop"
	ServiceRestarted  ChangeKind = "restart"
	Reinstalled       ChangeKind = "reinstall" // the boot file
	CincRan           ChangeKind = "cinc"
	BMCChanged        ChangeKind = "bmc"                // one of [BMCStats.Changes]
	OutletSwitched    ChangeKind = "outlet"             // "pdu1-r01 3 off"
	AdapterChanged    ChangeKind = fabricsim.ChangeKind // "NUM_OF_VFS=8"
	SlurmChanged      ChangeKind = slurmsim.ChangeKind  // on login01: "drain exe[0001-0002]", "add account optics"
)

// Changes returns what clients have changed, oldest first, up to 200,000 entries.
// What a test does through a [Host] is not among them.
func (c *Cluster) Changes() []Change {
	var changes []Change
	for _, change := range c.site.Changes() {
		changes = append(changes, Change{Host: change.Host, Kind: ChangeKind(change.Kind), Object: change.Object})
	}
	return changes
}
