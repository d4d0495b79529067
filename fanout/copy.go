package fanout

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Upload sends the same files to every node. If the local files cannot be read, nothing
// is sent and there are no results. If target is nil, a node's name is its host name.
func Upload(
	ctx context.Context, copier transport.Copier, nodes nodeset.Set, target func(node string) transport.Target,
	o Options, upload transport.Upload,
) (Results[transport.Transfer], error) {
	send, err := copier.Uploader(ctx, upload)
	if err != nil {
		return nil, err
	}
	o.Name = cmp.Or(o.Name, "upload")
	results := mapTransfers(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
		return send(ctx, targetOf(target, node))
	})
	return results, results.Err()
}

// Download fetches files from every node. With several nodes, Dest must end in a slash,
// and each node gets a directory of its name there. The rest is as for [Upload].
func Download(
	ctx context.Context, copier transport.Copier, nodes nodeset.Set, target func(node string) transport.Target,
	o Options, download transport.Download,
) (Results[transport.Transfer], error) {
	if err := download.Check(nodes.Len()); err != nil {
		return nil, err
	}
	o.Name = cmp.Or(o.Name, "download")
	results := mapTransfers(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
		if !filepath.IsLocal(node) {
			return transport.Transfer{}, fault.Errorf(fault.Usage, "%q cannot name a directory", node)
		}
		ofNode := download
		if nodes.Len() > 1 {
			ofNode.Dest += node + "/"
		}
		return copier.Download(ctx, targetOf(target, node), ofNode)
	})
	return results, results.Err()
}

// DownloadEach gives each node a download of its own. The caller has to keep their
// destinations apart. The rest is as for [Upload].
func DownloadEach(
	ctx context.Context, copier transport.Copier, nodes nodeset.Set, target func(node string) transport.Target,
	o Options, byNode map[string]transport.Download,
) (Results[transport.Transfer], error) {
	o.Name = cmp.Or(o.Name, "download")
	results := mapTransfers(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
		return copier.Download(ctx, targetOf(target, node), byNode[node])
	})
	return results, results.Err()
}

// mapTransfers is [Map] for copies. Nodes that report the same change share its texts in memory.
func mapTransfers(ctx context.Context, nodes nodeset.Set, o Options, f Func[transport.Transfer]) Results[transport.Transfer] {
	var seen sync.Map
	return Map(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
		done, err := f(ctx, node)
		for i, change := range done.Changes {
			first, _ := seen.LoadOrStore(change, change)
			done.Changes[i] = first.(transport.Change)
		}
		return done, err
	})
}

// targetOf calls the caller's target function, which may be nil or leave the name empty.
func targetOf(target func(string) transport.Target, node string) transport.Target {
	if target == nil {
		return transport.Target{Name: node, Host: node}
	}
	t := target(node)
	t.Name = cmp.Or(t.Name, node)
	return t
}
