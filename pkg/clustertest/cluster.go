// Package clustertest runs a simulated cluster inside the process, for tests and
// for "clusterctl --demo". It needs no root and no ssh programs.
//
// Its hosts are real SSH servers on 127.0.0.1 with throwaway keys, so they are
// reached like any others: point clusterctl at [Cluster.ConfigDir], or ssh -F at
// [Cluster.SSHConfig]. There are compute nodes from exe0001 on, 16 to a rack, of
// which exe0042 has an older kernel; login01, the role login; and mgmt01, the
// protected role mgmt. The accounts are demo and root. No name is ever looked up,
// and the nodes' addresses in the inventory are never dialled.
//
// Hosts run commands in a simulated shell, with simulated programs ("ls /usr/bin"
// lists them) and files of their own. They never start a process, send a signal
// or touch a file outside the cluster's scratch directory. An option or a shell
// feature that is not simulated is an error that says so. Signals cannot be
// caught, background jobs end with their session, and a session that runs more
// than 256 processes at once or nests 200 deep is killed. A host holds 256 MiB
// of files.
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
}

// simulators add to the site, in this order, once it has its hosts and before it
// serves. Each lives in a file of its own.
var simulators = []func(*sim.Site) error{simulateSlurm, simulateBMCs, simulatePDUs, simulateFabric, simulateDHCP, simulateSecrets, simulateDNS, simulateBoot}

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
	site.SudoPassword, site.RebootTime = options.SudoPassword, cmp.Or(options.RebootTime, defaultRebootTime)
	if options.SignHostKeys {
		_, site.Authority = sim.NewKey()
	}
	populate(site, cmp.Or(options.Nodes, defaultNodes))
	c := &Cluster{site: site, close: sync.OnceValue(site.Close)}
	if err := c.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the simulated cluster: %w", err), c.Close())
	}
	return c, nil
}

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

// The kinds of change. A rename is a removal and a write.
const (
	FileWritten       ChangeKind = "write" // or a directory or a link made
	FileRemoved       ChangeKind = "remove"
	AttributesChanged ChangeKind = "attributes"
	Rebooted          ChangeKind = "reboot"
	ServiceStarted    ChangeKind = "start"
	ServiceStopped    ChangeKind = "stop"
	ServiceRestarted  ChangeKind = "restart"
)

// Changes returns what clients have changed, oldest first, up to 200,000 entries.
// What a test does through a [Host] is not among them.
func (c *Cluster) Changes() []Change {
	var changes []Change
	for _, change := range c.site.Changes() {
		changes = append(changes, Change{change.Host, ChangeKind(change.Kind), change.Object})
	}
	return changes
}
