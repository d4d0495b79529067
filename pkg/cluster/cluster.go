// Package cluster is the front door: it reads a site's configuration and hands
// out what works on that site, set up as the configuration says.
//
// [Open] a Cluster, [Cluster.Select] nodes, and then read from them or plan a
// change. Every method named Plan puts its change behind the site's gate; see
// package change. The YAML documents are the stable interface to the settings.
package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/pkg/dns"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Options say which configuration to read, and how to behave.
type Options struct {
	// Paths are files and directories. If empty they come from CLUSTERCTL_CONFIG,
	// or else /etc/clusterctl and the user's directory are searched.
	Paths []string
	// Context replaces CLUSTERCTL_CONTEXT and the current context.
	Context string
	// Set overrides settings, each as PATH=VALUE.
	Set []string
	// Fanout replaces fanout.max, and lowers the limits of the other protocols.
	Fanout int
	// Env is the environment, as from os.Environ. Nothing else is read of it, so
	// nil means no variables, no home directory and no ssh agent.
	Env []string

	// StateDir and CacheDir replace the XDG directories.
	StateDir, CacheDir string
	// Terminal tells the @last groups of one operator's terminals apart.
	Terminal string

	// Prompt asks for a password or passphrase, one call at a time. Nil never asks.
	Prompt func(ctx context.Context, label string) (secrets.Value, error)
	// Note is told what an operator should know that is no error. It may be nil.
	Note func(message string)

	// KeepConnections leaves the connections to nodes open until Close, as many
	// as the limit on open files allows, so that further commands cost no handshake.
	// See [sshclient.Options.KeepOpen].
	KeepConnections bool

	// Force and DryRun are as in [change.Gate]. A dry run also writes no state.
	Force, DryRun bool
	// RequireAudit refuses a change that cannot be recorded. Without it there is
	// a note and the change goes on, since a full disk must not stop a rescue.
	RequireAudit bool
	// LoopbackOnly is for a simulated cluster: only loopback addresses are dialled,
	// no name is looked up and no process is started.
	LoopbackOnly bool
	// Restricted is for a caller that is trusted less than the operator, such as an
	// agent. Only the inventory's nodes, their BMCs and the roles are reached, every
	// Redfish document has its secrets hidden, and no program gets the terminal.
	Restricted bool
}

func (o Options) getenv(name string) string { return transport.Getenv(o.Env, name) }

func (o Options) request() config.Request {
	return config.Request{Paths: o.Paths, Context: o.Context, Set: o.Set, Fanout: o.Fanout, Getenv: o.getenv}
}

// A Cluster is one context of the configuration. It is safe for concurrent use,
// and its limits hold across calls.
type Cluster struct {
	options   Options
	store     *config.Store
	settings  *config.Resolved
	inventory *inventory.Inventory

	state   *state
	aliases func() *aliases
	naming  func() []namingRule
	bmc     func() (*bmc.Client, error)
	pdu     func() (*pdu.Client, error)
	dns     func() (*dns.Client, error)
	ssh     *sshclient.Client
	slots   chan struct{} // one for each node that ssh works on
	lowered sync.Once     // the note that there are fewer slots than fanout.max
	sudoers sync.Map      // *transport.Sudo by account

	siteHosts func() map[string]bool
	groupSite func() *groups.Site
	offline   bool // for Validate: no group source may ask a host
	clush     clushSettings

	keyring   *secrets.Keyring
	sops      *secrets.Sops
	passwords secrets.Cache // by credential

	mu      sync.Mutex
	closers []func() error
}

// Open reads and checks the configuration. It dials nothing, decrypts nothing and
// writes only to its cache. With no configuration at all the Cluster works on plain host
// names, with the user's ssh and ClusterShell configuration. If ctx ends it
// returns at once, while the document that is being read may be finished in the background.
func Open(ctx context.Context, o Options) (*Cluster, error) {
	c, err := stalled.Do(ctx, func() (*Cluster, error) {
		var problems config.Problems
		store, settings, err := o.request().Resolve(ctx, o.cache(), &problems)
		if err != nil {
			return nil, err
		}
		c := assemble(o, store, settings, &problems)
		c.readClush()
		return c, problems.Err()
	})
	if err != nil {
		return nil, err
	}
	for _, note := range c.store.Notes {
		c.options.Note(note)
	}
	if err := c.state.check(); err != nil {
		return nil, err
	}
	c.slots = make(chan struct{}, fittingFanout(c.settings.Fanout.Max))
	c.ssh, err = sshclient.New(c.sshOptions())
	if err != nil {
		return nil, err
	}
	c.onClose(c.state.close)
	c.onClose(c.ssh.Close)
	return c, nil
}

func assemble(o Options, store *config.Store, settings *config.Resolved, problems *config.Problems) *Cluster {
	if o.Note == nil {
		o.Note = func(string) {}
	}
	if prompt := o.Prompt; prompt != nil {
		o.Prompt = func(ctx context.Context, label string) (secrets.Value, error) {
			defer progress.Suspend(ctx)() // for displays, and for timeouts that wait for a person
			return prompt(ctx, label)
		}
	}
	c := &Cluster{options: o, store: store, settings: settings, inventory: inventory.Load(settings.Inventories, store.Cache, problems)}
	c.state, c.siteHosts = newState(o), sync.OnceValue(c.listSiteHosts)
	c.aliases, c.naming = sync.OnceValue(c.buildAliases), sync.OnceValue(c.compileNaming)
	c.groupSite = sync.OnceValue(func() *groups.Site { return groups.New(c.groupOptions()) })
	c.bmc = keepSuccess(c.newBMC)
	c.pdu = keepSuccess(c.newPDU)
	c.dns = keepSuccess(c.newResolver)
	c.keyring = &secrets.Keyring{Identities: settings.Workstation.Identities, Prompt: o.Prompt}
	c.sops = &secrets.Sops{Binary: settings.Workstation.SopsBinary, Env: o.Env, KeyTypes: settings.Workstation.SopsKeyTypes, Keyring: c.keyring}
	c.sops.Detached = o.Restricted
	return c
}

// keepSuccess is [sync.OnceValues], except that the next call tries again after an
// error. A file that was missing may have been put back.
func keepSuccess[T any](build func() (*T, error)) func() (*T, error) {
	var mu sync.Mutex
	var kept *T
	return func() (*T, error) {
		mu.Lock()
		defer mu.Unlock()
		if kept != nil {
			return kept, nil
		}
		built, err := build()
		if err == nil {
			kept = built
		}
		return built, err
	}
}

// onClose has Close call f, before anything that was added earlier.
func (c *Cluster) onClose(f func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closers = append(c.closers, f)
}

// Close ends all connections, and removes temporary files. Neither the Cluster nor
// what it has handed out may be used afterwards.
func (c *Cluster) Close() (err error) {
	c.mu.Lock()
	closers := c.closers
	c.closers = nil
	c.mu.Unlock()
	for _, f := range slices.Backward(closers) {
		err = errors.Join(err, f())
	}
	return err
}

// Name is the name of the Cluster document, or nothing without one.
func (c *Cluster) Name() string { return c.settings.Context.Cluster }

// Context is the name of the context, or nothing without one.
func (c *Cluster) Context() string { return c.settings.Context.Name }

// RequireSite returns the error for work that makes no sense without a
// configuration, or nil if there is one.
func (c *Cluster) RequireSite() error {
	if c.store.Configured() {
		return nil
	}
	return fault.Errorf(fault.Usage, "this needs a configuration, and none was found; write one with: clusterctl config init")
}

// ParseDuration reads a duration as the configuration does: with a unit, which
// may also be d for days or w for weeks.
func ParseDuration(text string) (time.Duration, error) {
	d, err := config.ParseDuration(text)
	return d, fault.Wrap(fault.Usage, err)
}
