package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Transfers is what a copy did on each node.
type Transfers = fanout.Results[transport.Transfer]

// PlanUpload plans to send files, having checked that they can be read. Options are
// as for [Cluster.PlanExec], but with no Timeout a node's transfer ends only if it stalls.
func (c *Cluster) PlanUpload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload,
) (*change.Plan[Transfers], error) {
	if err := c.checkRelayable(a); err != nil {
		return nil, err
	}
	u.Sources = slices.Clone(u.Sources) // so that what is sent is what was previewed
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[Transfers], error) {
		work := c.copyWork(nodes, a, u.Sources, u.Dest)
		work.Do = func(ctx context.Context) (Transfers, error) { return c.upload(ctx, nodes, a, o, u) }
		if _, err := c.ssh.Uploader(ctx, u); err != nil {
			return work, err
		}
		return work, c.checkHooks(ctx, a)
	}
	return change.Prepare(ctx, c.Gate(), change.Request{Verb: "upload files to", Nodes: nodes}, prepare)
}

// CompareUpload finds out what an upload would change on each node, and changes nothing.
func (c *Cluster) CompareUpload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload,
) (Transfers, error) {
	if err := c.checkRelayable(a); err != nil {
		return nil, err
	}
	if err := c.checkHooks(ctx, a); err != nil {
		return nil, err
	}
	u.Compare = true
	o.Name = "compare"
	return c.upload(ctx, nodes, a, o, u)
}

func (c *Cluster) upload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload,
) (Transfers, error) {
	u.StallTimeout = c.stallTimeout(u.StallTimeout)
	if !a.ViaSlurm {
		return fanout.Upload(ctx, runner{cluster: c}, nodes, c.targets(a), c.copyLimits(o, a), u)
	}
	done, err := c.uploadViaSlurm(ctx, nodes, a, o, u)
	if err != nil {
		return nil, err
	}
	return done, done.Err()
}

// PlanDownload plans to fetch files, as [fanout.Download] does. That changes no
// node, so no host is protected from it and it is not audited.
func (c *Cluster) PlanDownload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, d transport.Download,
) (*change.Plan[Transfers], error) {
	gate := c.Gate()
	gate.Protected = nil
	gate.Known = nodeset.Set{}
	gate.Audit = nil

	d.Sources = slices.Clone(d.Sources) // so that what is fetched is what was previewed
	prepare := func(_ context.Context, nodes nodeset.Set) (change.Work[Transfers], error) {
		work := c.copyWork(nodes, a, d.Sources, d.Dest)
		work.Do = func(ctx context.Context) (Transfers, error) { return c.download(ctx, nodes, a, o, d) }
		if err := a.check(); err != nil {
			return work, err
		}
		return work, d.Check(nodes.Len())
	}
	return change.Prepare(ctx, gate, change.Request{Verb: "download files from", Nodes: nodes}, prepare)
}

// CompareDownload finds out which local files a download would change, and changes none.
func (c *Cluster) CompareDownload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, d transport.Download,
) (Transfers, error) {
	d.Compare = true
	o.Name = "compare"
	return c.download(ctx, nodes, a, o, d)
}

func (c *Cluster) download(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, d transport.Download,
) (Transfers, error) {
	d.StallTimeout = c.stallTimeout(d.StallTimeout)
	return fanout.Download(ctx, runner{cluster: c}, nodes, c.targets(a), c.copyLimits(o, a), d)
}

// copyLimits fills in the fan-out. It adds no timeout: unless the caller has given
// one, a copy may take as long as it keeps moving.
func (c *Cluster) copyLimits(o fanout.Options, a Access) fanout.Options {
	o.Timeout = max(0, o.Timeout)
	o = c.withFanout(o, a)
	if o.Timeout > 0 {
		// The time limit covers the login, and must not run out while a node waits for its turn.
		o.LoginsAhead = 0
		o.Limit = min(o.Limit, c.cautiousFanout())
	}
	return o
}

// copyWork returns the preview of a copy in either direction. The caller sets Do.
func (c *Cluster) copyWork(nodes nodeset.Set, a Access, sources []string, dest string) change.Work[Transfers] {
	text := transport.Quote(sources...) + " to " + dest
	work := change.Work[Transfers]{
		Actions: []change.Action{{Nodes: nodes, Via: c.describe(a), Text: text}},
	}
	// Whoever has put a wrapper in place of scp must not count on it.
	if scp := c.settings.SSH.SCPBinary; scp != "scp" {
		work.Notes = []string{fmt.Sprintf("ssh.scpBinary (%s) is not run, since files go over SFTP; "+
			"to wrap copies, set ssh.binary and ssh.transport: openssh", scp)}
	}
	return work
}
