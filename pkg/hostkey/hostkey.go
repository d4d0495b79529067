// Package hostkey looks after the ssh host keys of many nodes: it reads them from
// the hosts, compares them with the known hosts file, and plans changes to that file.
//
// Keys come from the handshake, with no login. The file is the one that the ssh
// client trusts. Package cluster hands out a [Client] for a site.
package hostkey

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Options configure a [Client]. Only SSH must be set.
type Options struct {
	SSH *sshclient.Client
	// Target returns the way to the host whose keys are meant, such as the node's BMC.
	// If nil, a node's name is its host name.
	Target func(node string) (transport.Target, error)
	// Limit is the most hosts at once; zero is [fanout.DefaultLimit].
	Limit int
}

// A Client works on the keys of nodes. It is safe for concurrent use, and needs no closing.
type Client struct{ options Options }

// New checks the options. It reads no file and makes no connection.
func New(o Options) (*Client, error) {
	if o.SSH == nil {
		return nil, fault.Errorf(fault.Usage, "a host key client needs an SSH client")
	}
	if o.Target == nil {
		o.Target = func(node string) (transport.Target, error) { return transport.Target{Name: node}, nil }
	}
	return &Client{o}, nil
}

// A Finding is what is known of one host's keys.
type Finding struct {
	// Shown are the keys that the host presented, and Recorded those that the file had
	// under its name. Either is empty if it was not looked at.
	Shown, Recorded sshclient.HostKeys
	// Verdict compares the two, as they were before any change.
	Verdict sshclient.KeyVerdict
	// Effect is set by plans.
	Effect Effect

	file string
}

// Name is the host's name in a known hosts file.
func (f Finding) Name() string {
	if f.Shown.Name != "" {
		return f.Shown.Name
	}
	return f.Recorded.Name
}

// Findings hold a result for each node. A node with an error may have a Finding too.
type Findings = fanout.Results[Finding]

func eachTarget[T any](
	ctx context.Context,
	c *Client,
	step string,
	nodes nodeset.Set,
	f func(context.Context, transport.Target) (T, error),
) fanout.Results[T] {
	return fanout.Map(ctx, nodes, fanout.Options{
		Name:  step,
		Limit: c.options.Limit,
	}, func(ctx context.Context, node string) (none T, _ error) {
		t, err := c.options.Target(node)
		if err != nil {
			return none, err
		}
		return f(ctx, t)
	})
}

// List returns the lines of the file that apply to each node. It connects to nothing.
func (c *Client) List(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]sshclient.KeyLine], error) {
	lines := eachTarget(ctx, c, "find host keys", nodes, c.options.SSH.ListKeysOf)
	for _, r := range lines {
		if r.Err != nil {
			return nil, fmt.Errorf("%s: %w", r.Node, r.Err)
		}
	}
	return lines, nil
}

// Scan reads the keys of all types from each host.
func (c *Client) Scan(ctx context.Context, nodes nodeset.Set) (Findings, error) {
	found := eachTarget(ctx, c, "scan host keys", nodes, func(ctx context.Context, t transport.Target) (f Finding, err error) {
		f.Shown, err = c.options.SSH.ScanKeys(ctx, t)
		return f, err
	})
	return found, found.Err()
}

// Verify scans the hosts and compares. A key that is changed, revoked or missing is
// that node's error, and makes the whole [fault.Failed] even if other hosts are silent.
func (c *Client) Verify(ctx context.Context, nodes nodeset.Set) (Findings, error) {
	found := c.compare(ctx, nodes, func(_ context.Context, _ string, f *Finding) error { return distrust(f.Verdict) })
	return found, summarize(found)
}

// compare judges only once all hosts are scanned, since by then most lines of a
// hashed file are known to belong to one of them, and need not be tried for the others.
func (c *Client) compare(
	ctx context.Context,
	nodes nodeset.Set,
	then func(ctx context.Context, node string, f *Finding) error,
) Findings {
	found, _ := c.Scan(ctx, nodes) // each node has its error
	answered := map[string]*fanout.Result[Finding]{}
	for i, r := range found {
		if r.Err == nil {
			answered[r.Node] = &found[i]
		}
	}
	judge := func(ctx context.Context, node string) (f Finding, err error) {
		f = answered[node].Value
		f.Verdict, err = c.options.SSH.JudgeKeys(f.Shown)
		if err == nil {
			err = then(ctx, node, &f)
		}
		return f, err
	}
	for _, r := range fanout.Map(ctx, nodes.Difference(found.Failed()), fanout.Options{
		Name:  "compare host keys",
		Limit: c.options.Limit,
	}, judge) {
		answered[r.Node].Value = r.Value
		answered[r.Node].Err = r.Err
	}
	return found
}

var errDistrusted = fault.Mark(fault.Errorf(fault.Failed, "host key"), fault.ErrTrust)

func distrust(verdict sshclient.KeyVerdict) error {
	if verdict.Trusted() {
		return nil
	}
	return fmt.Errorf("%w %s", errDistrusted, verdict)
}

// summarize puts what is wrong with keys before the hosts that could not be asked.
func summarize(found Findings) error {
	whole := found.Err()
	if fault.Of(whole) == fault.Interrupted || !errors.Is(whole, errDistrusted) {
		return whole
	}
	var parts []string
	unasked := found.Failed()
	for _, verdict := range []sshclient.KeyVerdict{sshclient.KeyRevoked, sshclient.KeyChanged, sshclient.KeyMissing} {
		nodes := found.Nodes(func(r fanout.Result[Finding]) bool {
			return r.Value.Verdict == verdict && errors.Is(r.Err, errDistrusted)
		})
		unasked = unasked.Difference(nodes)
		if !nodes.IsEmpty() {
			parts = append(parts, fmt.Sprintf("host key %s: %v", verdict, nodes))
		}
	}
	if !unasked.IsEmpty() {
		parts = append(parts, fmt.Sprintf("failed: %v", unasked))
	}
	return fault.Mark(fault.Errorf(fault.Failed, "%s", strings.Join(parts, "; ")), fault.ErrTrust)
}
