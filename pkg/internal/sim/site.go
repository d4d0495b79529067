// Package sim holds the hosts of a simulated cluster: their SSH servers, their
// files, their power and what they have been asked to do.
//
// Another simulator joins through a [Site]: it installs programs on hosts, starts
// servers of its own, and adds its keys to the configuration.
package sim

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/loopback"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/pdusim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// Domain is that of every host. Names under .test never exist in the DNS.
const Domain = "demo.test"

// Loopback is the only address that a simulator may listen on.
const Loopback = loopback.Address

// maxRecords bounds each list of what has happened, against an endless loop.
const maxRecords = 200_000

// A Site is the hosts of one cluster and the configuration that describes them.
// Its fields are set before [Site.Serve], and only read afterwards.
type Site struct {
	Dir          string  // private, and removed by Close
	Hosts        []*Host // all of them
	Nodes        []*Host // the compute nodes
	PDUs         map[string]*pdusim.PDU
	SudoPassword string
	RebootTime   time.Duration
	// WantRepair has the simulators start with nodes that are out of service.
	WantRepair  bool
	Authority   ssh.Signer // signs the keys of reinstalled hosts, unless it is nil
	Spec        Keys       // the spec of the Site document
	ClusterSpec Keys       // the spec of the Cluster document

	disk      vfs.Disk
	byName    map[string]*Host
	byPort    map[int]*Host
	clientKey ssh.PublicKey
	closed    chan struct{}
	tasks     sync.WaitGroup

	mu      sync.Mutex
	changes []Change
	closers []func() error
}

// Keys is a mapping in the configuration.
type Keys map[string]any

// Set sets the key at a dotted path.
func (k Keys) Set(path string, value any) {
	first, rest, nested := strings.Cut(path, ".")
	if !nested {
		k[first] = value
		return
	}
	inner, ok := k[first].(Keys)
	if !ok {
		inner = Keys{}
		k[first] = inner
	}
	inner.Set(rest, value)
}

// NewSite makes a site without hosts in a new scratch directory.
func NewSite() (*Site, error) {
	dir, err := os.MkdirTemp("", "clusterctl-demo-")
	if err != nil {
		return nil, err
	}
	s := &Site{
		Dir:         dir,
		Spec:        Keys{},
		ClusterSpec: Keys{},
		byName:      map[string]*Host{},
		byPort:      map[int]*Host{},
		closed:      make(chan struct{}),
	}
	s.OnClose(func() error { return os.RemoveAll(dir) })
	if err := os.Mkdir(dir+"/hosts", 0o700); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.disk.Root, err = os.OpenRoot(dir + "/hosts")
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.OnClose(s.disk.Root.Close)
	return s, nil
}

// OnClose registers a clean-up. Clean-ups run in reverse order, after the hosts have stopped.
func (s *Site) OnClose(clean func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, clean)
}

func (s *Site) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// Close stops every host and removes the scratch directory. Call it once.
func (s *Site) Close() error {
	close(s.closed)
	for _, h := range s.Hosts {
		h.PowerOff()
	}
	s.tasks.Wait()
	var err error
	for _, clean := range slices.Backward(s.closers) {
		err = errors.Join(err, clean())
	}
	return err
}

// Host returns the host with that short or full name, or nil.
func (s *Site) Host(name string) *Host { return s.byName[strings.TrimSuffix(name, "."+Domain)] }

// Serve starts the hosts, which let in whoever has the key.
func (s *Site) Serve(clientKey ssh.PublicKey) error {
	s.clientKey = clientKey
	for _, h := range s.Hosts {
		if h.BehindGateway {
			continue
		}
		listener, err := loopback.Listen(0)
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		h.port = listener.Addr().(*net.TCPAddr).Port
		h.listener = listener
		s.byPort[h.port] = h
	}
	for _, h := range s.byPort {
		h.acceptFrom(h.listener)
	}
	return nil
}

// A Change is something that was done to a host and lasts.
type Change struct {
	Host   string
	Kind   string
	Object string // the path or the service, if there is one
}

// record notes a change.
func (s *Site) record(change Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.changes) < maxRecords {
		s.changes = append(s.changes, change)
	}
}

// Changes returns the changes so far, oldest first.
func (s *Site) Changes() []Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.changes)
}

// RefusingPort returns a port that refuses connections until the site is closed.
func (s *Site) RefusingPort() (int, error) { return s.reserve(0) }

// reserve keeps a port from other programs until the site is closed.
func (s *Site) reserve(port int) (int, error) {
	port, release, err := loopback.Reserve(port)
	if err == nil {
		s.OnClose(release)
	}
	return port, err
}
