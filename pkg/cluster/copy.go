package cluster

import (
	"cmp"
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
// For paths of each node's own, set [Access.Template], since DestOf is replaced.
func (c *Cluster) PlanUpload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload,
) (*change.Plan[Transfers], error) {
	if err := c.checkRelayable(a); err != nil {
		return nil, err
	}
	u.Sources = slices.Clone(u.Sources) // so that what is sent is what was previewed
	u.DestOf = nil
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[Transfers], error) {
		given := copyPaths{sources: u.Sources, dest: u.Dest}
		byNode, err := c.fillPaths(nodes, a, given, toNodes)
		work := c.copyWork(nodes, a, given, byNode)
		if err != nil {
			return work, err
		}
		work.Do = func(ctx context.Context) (Transfers, error) { return c.upload(ctx, nodes, a, o, u) }
		groups, err := uploadGroups(nodes, a, u, byNode)
		if err != nil {
			return work, err
		}
		if _, err := uploaders(ctx, c.ssh, groups); err != nil {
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
	u.DestOf = nil
	o.Name = "compare"
	return c.upload(ctx, nodes, a, o, u)
}

func (c *Cluster) upload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload,
) (Transfers, error) {
	u.StallTimeout = c.stallTimeout(u.StallTimeout)
	byNode, err := c.fillPaths(nodes, a, copyPaths{sources: u.Sources, dest: u.Dest}, toNodes)
	if err != nil {
		return nil, err
	}
	groups, err := uploadGroups(nodes, a, u, byNode)
	if err != nil {
		return nil, err
	}
	if !a.ViaSlurm {
		copier := nodeCopier{runner: runner{cluster: c}, groups: groups}
		return fanout.Upload(ctx, copier, nodes, c.targets(a), c.copyLimits(o, a), u)
	}
	done, err := c.uploadGroupsViaSlurm(ctx, nodes, a, o, groups)
	if err != nil {
		return nil, err
	}
	return done, done.Err()
}

// PlanDownload plans to fetch files, as [fanout.Download] does. That changes no
// node, so no host is protected from it and it is not audited.
//
// With [Access.Template], a Dest that has placeholders gets no directory for each node.
// The plan is then refused unless each node has a destination apart from all others.
func (c *Cluster) PlanDownload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, d transport.Download,
) (*change.Plan[Transfers], error) {
	gate := c.Gate()
	gate.Protected = nil
	gate.Known = nodeset.Set{}
	gate.Audit = nil

	d.Sources = slices.Clone(d.Sources) // so that what is fetched is what was previewed
	prepare := func(_ context.Context, nodes nodeset.Set) (change.Work[Transfers], error) {
		given := copyPaths{sources: d.Sources, dest: d.Dest}
		byNode, err := c.fillPaths(nodes, a, given, fromNodes)
		work := c.copyWork(nodes, a, given, byNode)
		if err := cmp.Or(err, a.check()); err != nil {
			return work, err
		}
		work.Do = func(ctx context.Context) (Transfers, error) { return c.download(ctx, nodes, a, o, d) }
		if byNode == nil {
			return work, d.Check(nodes.Len())
		}
		_, err = nodeDownloads(nodes, d, byNode)
		return work, err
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
	o = c.copyLimits(o, a)
	byNode, err := c.fillPaths(nodes, a, copyPaths{sources: d.Sources, dest: d.Dest}, fromNodes)
	if err != nil {
		return nil, err
	}
	if byNode == nil {
		return fanout.Download(ctx, runner{cluster: c}, nodes, c.targets(a), o, d)
	}
	downloads, err := nodeDownloads(nodes, d, byNode)
	if err != nil {
		return nil, err
	}
	return fanout.DownloadEach(ctx, runner{cluster: c}, nodes, c.targets(a), o, downloads)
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
func (c *Cluster) copyWork(nodes nodeset.Set, a Access, given copyPaths, byNode map[string]copyPaths) change.Work[Transfers] {
	work := change.Work[Transfers]{
		Actions: []change.Action{{Nodes: nodes, Via: c.describe(a), Text: given.String()}},
	}
	if byNode != nil {
		textOf := func(node string) string { return byNode[node].String() }
		work.Actions = templateActions(nodes, c.describe(a), given.String(), textOf)
	}
	// Whoever has put a wrapper in place of scp must not count on it.
	if scp := c.settings.SSH.SCPBinary; scp != "scp" {
		work.Notes = []string{fmt.Sprintf("ssh.scpBinary (%s) is not run, since files go over SFTP; "+
			"to wrap copies, set ssh.binary and ssh.transport: openssh", scp)}
	}
	return work
}
