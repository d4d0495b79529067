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
	return &Client{options: o}, nil
}

// A Finding is what is known of one host's keys.
type Finding struct {
	// Shown are the keys that the host presented. They are empty if the host was not asked.
	Shown sshclient.HostKeys
	// Recorded are the keys that the file had under the host's name. Only plans set them.
	Recorded sshclient.HostKeys
	// Verdict compares the shown keys with the file, as it was before any change.
	Verdict sshclient.KeyVerdict
	// Effect is what a plan does to the host's lines.
	Effect Effect

	file string // the path of the file that has Recorded
}

// Name returns the host's name in a known hosts file.
func (f Finding) Name() string {
	if f.Shown.Name != "" {
		return f.Shown.Name
	}
	return f.Recorded.Name
}

// Findings hold a result for each node. A node with an error may have a Finding too.
type Findings = fanout.Results[Finding]

// eachTarget calls f for the target of each node, as a step of that name.
func eachTarget[T any](
	ctx context.Context,
	c *Client,
	step string,
	nodes nodeset.Set,
	f func(context.Context, transport.Target) (T, error),
) fanout.Results[T] {
	options := fanout.Options{Name: step, Limit: c.options.Limit}
	return fanout.Map(ctx, nodes, options, func(ctx context.Context, node string) (T, error) {
		t, err := c.options.Target(node)
		if err != nil {
			var zero T
			return zero, err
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
	scan := func(ctx context.Context, t transport.Target) (Finding, error) {
		shown, err := c.options.SSH.ScanKeys(ctx, t)
		return Finding{Shown: shown}, err
	}
	found := eachTarget(ctx, c, "scan host keys", nodes, scan)
	return found, found.Err()
}

// Verify scans the hosts and compares their keys with the file. A key that is changed,
// revoked or missing is that node's error. It makes the error of the whole
// [fault.Failed], even if other hosts are silent.
func (c *Client) Verify(ctx context.Context, nodes nodeset.Set) (Findings, error) {
	found := c.compare(ctx, nodes, func(_ context.Context, _ string, f *Finding) error {
		return verdictError(f.Verdict)
	})
	return found, summarize(found)
}

// compare scans the hosts, sets each verdict, and passes each finding to then, whose
// error becomes the node's.
//
// It judges only once all hosts are scanned. By then most lines of a hashed file are
// known to belong to one of the hosts, and need not be tried for the others.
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
	judge := func(ctx context.Context, node string) (Finding, error) {
		f := answered[node].Value
		var err error
		f.Verdict, err = c.options.SSH.JudgeKeys(f.Shown)
		if err != nil {
			return f, err
		}
		err = then(ctx, node, &f)
		return f, err
	}
	options := fanout.Options{Name: "compare host keys", Limit: c.options.Limit}
	for _, r := range fanout.Map(ctx, nodes.Difference(found.Failed()), options, judge) {
		answered[r.Node].Value = r.Value
		answered[r.Node].Err = r.Err
	}
	return found
}

// errDistrusted starts the error of a node whose key is not trusted. The verdict follows it.
var errDistrusted = fault.Mark(fault.Errorf(fault.Failed, "host key"), fault.ErrTrust)

// verdictError returns the error of a node with this verdict, or nil if its key is trusted.
func verdictError(verdict sshclient.KeyVerdict) error {
	if verdict.Trusted() {
		return nil
	}
	return fmt.Errorf("%w %s", errDistrusted, verdict)
}

// summarize returns the error of the whole. It names the nodes with a wrong key before
// the nodes that could not be asked.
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
