package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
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
	// Env is the environment, as from os.Environ. The process's own is never read,
	// so nil means no variables, no home directory and no ssh agent.
	Env []string

	// Inventory holds nodes beside those of the NodeInventory documents, for a site whose
	// truth is a database. A node that a document has too is refined, as by a later entry. The
	// naming rules give a node's Host, so leave that empty. It is checked as a document is.
	Inventory []Node
	// GroupSources are further sources of groups, by the name before the colon of
	// @source:group. Each replaces a configured source of its name.
	GroupSources map[string]GroupSource

	// StateDir replaces the XDG directory for state.
	StateDir string
	// CacheDir replaces the XDG directory for caches.
	CacheDir string
	// Terminal tells the @last groups of one operator's terminals apart.
	Terminal string

	// Prompt asks for a password or passphrase, one call at a time. Nil never asks.
	Prompt func(ctx context.Context, label string) (secrets.Value, error)
	// Note is told what an operator should know that is no error, one call at a time. It may be nil.
	Note func(message string)

	// KeepConnections leaves the connections to nodes open until Close, as many
	// as the limit on open files allows, so that further commands cost no handshake.
	// See [sshclient.Options.KeepOpen].
	KeepConnections bool

	// Force lets protected and unknown hosts be changed, as in [change.Gate].
	Force bool
	// DryRun lets no plan be applied, as in [change.Gate]. A dry run also writes no state.
	DryRun bool
	// ChangeNote is recorded with each change, as in [change.Gate.Note].
	ChangeNote string
	// RequireAudit refuses a change that cannot be recorded. Without it there is
	// a note and the change goes on, since a full disk must not stop a rescue.
	RequireAudit bool
	// LoopbackOnly is for a simulated cluster: only loopback addresses are dialled,
	// no name is looked up and no process is started.
	LoopbackOnly bool
	// Restricted is for a caller that is trusted less than the operator, such as an
	// agent. Only the inventory's nodes, their BMCs and the roles are reached. Secrets are
	// hidden in Redfish documents, and in the nodes' logs, checks and facts. No armed node
	// is started, the check nhc is not run, [Access.Local] is refused, and no program gets
	// the terminal.
	Restricted bool
}

// Stamp returns a text that changes when a file of the configuration is written,
// added or removed. A program that keeps a Cluster takes the stamp before [Open],
// and opens again when the stamp differs. No file is read.
func (o Options) Stamp() string {
	return config.Stamp(o.request().Places(), o.getenv)
}

func (o Options) getenv(name string) string {
	return transport.Getenv(o.Env, name)
}

// childEnv returns the environment for a program that runs on this machine. The
// result is never nil, which package exec would replace by the process's own.
func (o Options) childEnv() []string {
	return append([]string{}, o.Env...)
}

// request returns the options that choose and override the configuration.
func (o Options) request() config.Request {
	return config.Request{
		Paths:   o.Paths,
		Context: o.Context,
		Set:     o.Set,
		Fanout:  o.Fanout,
		Getenv:  o.getenv,

		GroupSources: slices.Collect(maps.Keys(o.GroupSources)),
	}
}

// withCallbacks returns the options with a Note that is never nil, and with a
// Prompt that suspends displays and timeouts while it waits for a person. Each takes
// one call at a time, although nodes and sources work at once.
func (o Options) withCallbacks() Options {
	note := o.Note
	var noting sync.Mutex
	o.Note = func(message string) {
		if note != nil {
			noting.Lock()
			defer noting.Unlock()
			note(message)
		}
	}
	if prompt := o.Prompt; prompt != nil {
		turn := make(chan struct{}, 1)
		o.Prompt = func(ctx context.Context, label string) (secrets.Value, error) {
			resume := progress.Suspend(ctx)
			defer resume()
			select {
			case turn <- struct{}{}:
				defer func() { <-turn }()
			case <-ctx.Done():
				return secrets.Value{}, ctx.Err()
			}
			return prompt(ctx, label)
		}
	}
	return o
}
