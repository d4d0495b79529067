package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Transfers is what a copy did on each node.
type Transfers = fanout.Results[transport.Transfer]

// copyLimits keeps only a timeout that the caller has given. Otherwise a copy takes as long as it moves.
func (c *Cluster) copyLimits(o fanout.Options) fanout.Options {
	o.Limit = c.withLimits(o).Limit
	o.Timeout = max(0, o.Timeout)
	return o
}

// stallTimeout is how long a copy may stand still: as long as a command may run, if the site limits that.
func (c *Cluster) stallTimeout(given time.Duration) time.Duration {
	return cmp.Or(given, c.commandTimeout(0))
}

// PlanUpload plans to send files, having checked that they can be read. Options are
// as for [Cluster.PlanExec], but with no Timeout a node's transfer ends only if it stalls.
func (c *Cluster) PlanUpload(ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload) (*change.Plan[Transfers], error) {
	if err := c.checkRelayable(a); err != nil {
		return nil, err
	}
	u.Sources = slices.Clone(u.Sources)
	return change.Prepare(ctx, c.Gate(), change.Request{Verb: "upload files to", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (change.Work[Transfers], error) {
			_, err := c.ssh.Uploader(ctx, u)
			if err == nil {
				err = c.checkHooks(ctx, a)
			}
			return change.Work[Transfers]{
				Actions: c.copyActions(nodes, a, u.Sources, u.Dest), Notes: c.copyNotes(),
				Do: func(ctx context.Context) (Transfers, error) { return c.upload(ctx, nodes, a, o, u) },
			}, err
		})
}

// CompareUpload finds out what an upload would change on each node, and changes nothing.
func (c *Cluster) CompareUpload(ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload) (Transfers, error) {
	if err := c.checkRelayable(a); err != nil {
		return nil, err
	}
	if err := c.checkHooks(ctx, a); err != nil {
		return nil, err
	}
	u.Compare, o.Name = true, "compare"
	return c.upload(ctx, nodes, a, o, u)
}

func (c *Cluster) upload(ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload) (Transfers, error) {
	u.StallTimeout = c.stallTimeout(u.StallTimeout)
	if a.ViaSlurm {
		return withErr(c.relayUpload(ctx, nodes, a, o, u))
	}
	return fanout.Upload(ctx, runner{c}, nodes, c.targets(a), c.copyLimits(o), u)
}

// PlanDownload plans to fetch files, as [fanout.Download] does. That changes no
// node, so no host is protected from it and it is not audited.
func (c *Cluster) PlanDownload(ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, d transport.Download) (*change.Plan[Transfers], error) {
	d.Sources = slices.Clone(d.Sources)
	gate := c.Gate()
	gate.Protected, gate.Known, gate.Audit = nil, nodeset.Set{}, nil
	return change.Prepare(ctx, gate, change.Request{Verb: "download files from", Nodes: nodes},
		func(_ context.Context, nodes nodeset.Set) (change.Work[Transfers], error) {
			return change.Work[Transfers]{
				Actions: c.copyActions(nodes, a, d.Sources, d.Dest), Notes: c.copyNotes(),
				Do: func(ctx context.Context) (Transfers, error) { return c.download(ctx, nodes, a, o, d) },
			}, cmp.Or(a.check(), d.Check(nodes.Len()))
		})
}

// CompareDownload finds out which local files a download would change, and changes none.
func (c *Cluster) CompareDownload(ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, d transport.Download) (Transfers, error) {
	d.Compare, o.Name = true, "compare"
	return c.download(ctx, nodes, a, o, d)
}

func (c *Cluster) download(ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, d transport.Download) (Transfers, error) {
	d.StallTimeout = c.stallTimeout(d.StallTimeout)
	return fanout.Download(ctx, runner{c}, nodes, c.targets(a), c.copyLimits(o), d)
}

func (c *Cluster) copyActions(nodes nodeset.Set, a Access, sources []string, dest string) []change.Action {
	return []change.Action{{Nodes: nodes, Via: c.describe(a), Text: transport.Quote(sources...) + " to " + dest}}
}

// copyNotes keeps whoever has put a wrapper in place of scp from counting on it.
func (c *Cluster) copyNotes() []string {
	if scp := c.settings.SSH.SCPBinary; scp != "scp" {
		return []string{"ssh.scpBinary (" + scp + ") is not run, since files go over SFTP; to wrap copies, set ssh.binary and ssh.transport: openssh"}
	}
	return nil
}

func withErr[T any](done fanout.Results[T], err error) (fanout.Results[T], error) {
	if err != nil {
		return nil, err
	}
	return done, done.Err()
}
