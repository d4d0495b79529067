package cluster

import (
	"context"
	"errors"
	"sync"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/pkg/dns"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

// A Cluster is one context of the configuration. It is safe for concurrent use,
// and its limits hold across calls.
type Cluster struct {
	options   Options
	store     *config.Store
	settings  *config.Resolved
	inventory *inventory.Inventory
	state     *state
	clush     clushSettings
	// offline is set by [Validate], for which no group source may ask a host.
	offline bool

	// These functions build their result on first use, and keep it.
	aliases   func() *aliases
	naming    func() []namingRule
	siteHosts func() map[string]bool
	groupSite func() *groups.Site
	bmc       func() (*bmc.Client, error)
	pdu       func() (*pdu.Client, error)
	dns       func() (*dns.Client, error)

	ssh *sshclient.Client
	// slots holds an entry for each node that ssh is working on.
	slots chan struct{}
	// fanoutNote guards the note that there are fewer slots than fanout.max.
	fanoutNote sync.Once
	// logins holds an entry for each connection that was made ahead of its command.
	logins chan struct{}
	// notedLimits has the key of each limit that a note has named.
	notedLimits sync.Map
	// sudoByUser maps an account to its *transport.Sudo, so that a password is asked for once.
	sudoByUser sync.Map

	keyring *secrets.Keyring
	sops    *secrets.Sops
	// passwords are kept by the name of their credential.
	passwords secrets.Cache

	closeOnce sync.Once
}

// Open reads and checks the configuration. It dials nothing, decrypts nothing and
// writes only to its cache. With no configuration at all the Cluster works on plain
// host names, with the user's ssh and ClusterShell configuration.
//
// If ctx ends, Open returns at once. The document that is being read may then be
// finished in the background.
func Open(ctx context.Context, o Options) (*Cluster, error) {
	c, err := stalled.Do(ctx, func() (*Cluster, error) { return load(ctx, o) })
	if err != nil {
		return nil, err
	}
	for _, note := range c.store.Notes {
		c.options.Note(note)
	}
	if err := c.state.checkDirs(); err != nil {
		return nil, err
	}
	c.slots = make(chan struct{}, c.fittingFanout())
	c.logins = make(chan struct{}, cap(c.slots)+c.loginsAhead())
	c.ssh, err = sshclient.New(c.sshOptions())
	if err != nil {
		return nil, err
	}
	return c, nil
}

// load is the part of [Open] that reads files, and so may hang on a dead file server.
func load(ctx context.Context, o Options) (*Cluster, error) {
	var problems config.Problems
	store, settings, err := o.request().Resolve(ctx, o.cache(), &problems)
	if err != nil {
		return nil, err
	}
	c := assemble(o, store, settings, &problems)
	c.readClush()
	if len(problems) == 0 { // or the naming rules may be unusable
		c.checkGivenHosts(&problems)
	}
	return c, problems.Err()
}

// assemble returns a Cluster that has no ssh client yet. It adds the inventory's
// mistakes to problems.
func assemble(o Options, store *config.Store, settings *config.Resolved, problems *config.Problems) *Cluster {
	o = o.withCallbacks()
	c := &Cluster{
		options:   o,
		store:     store,
		settings:  settings,
		inventory: loadInventory(o, store, settings, problems),
		state:     newState(o),
	}
	c.state.team = newTeamDir(settings.Team)

	c.aliases = sync.OnceValue(c.buildAliases)
	c.naming = sync.OnceValue(c.compileNaming)
	c.siteHosts = sync.OnceValue(c.listSiteHosts)
	c.groupSite = sync.OnceValue(c.newGroupSite)
	c.bmc = keepSuccess(c.newBMC)
	c.pdu = keepSuccess(c.newPDU)
	c.dns = keepSuccess(c.newDNS)

	c.keyring = &secrets.Keyring{Identities: settings.Workstation.Identities, Prompt: o.Prompt}
	c.sops = &secrets.Sops{
		Binary:   settings.Workstation.SopsBinary,
		Env:      o.Env,
		KeyTypes: settings.Workstation.SopsKeyTypes,
		Keyring:  c.keyring,
		Detached: o.Restricted,
	}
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

// Close ends all connections, and removes temporary files. Neither the Cluster nor
// what it has handed out may be used afterwards. A second call does nothing.
func (c *Cluster) Close() error {
	var err error
	c.closeOnce.Do(func() {
		sshErr := c.ssh.Close()
		stateErr := c.state.removeTemporary()
		err = errors.Join(sshErr, stateErr)
	})
	return err
}

// Name returns the name of the Cluster document, or "" if there is none.
func (c *Cluster) Name() string { return c.settings.Context.Cluster }

// Context returns the name of the context, or "" if there is none.
func (c *Cluster) Context() string { return c.settings.Context.Name }

// RequireSite returns the error for work that makes no sense without a
// configuration, or nil if there is a configuration.
func (c *Cluster) RequireSite() error {
	return requireConfiguration(c.store)
}

func requireConfiguration(store *config.Store) error {
	if store.Configured() {
		return nil
	}
	return usagef("this needs a configuration, and none was found; write one with: clusterctl config init")
}

// missingSetting returns the error for something that the configuration lacks. If
// there is no configuration at all, the error says that instead.
func (c *Cluster) missingSetting(format string, args ...any) error {
	if err := c.RequireSite(); err != nil {
		return err
	}
	return usagef(format, args...)
}

// usagef returns an error that blames the request or the configuration.
func usagef(format string, args ...any) error {
	return fault.Errorf(fault.Usage, format, args...)
}
