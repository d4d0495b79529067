package fanout

import (
	"cmp"
	"context"
	"path/filepath"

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
	results := Map(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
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
	results := Map(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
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

// targetOf calls the caller's target function, which may be nil or leave the name empty.
func targetOf(target func(string) transport.Target, node string) transport.Target {
	if target == nil {
		return transport.Target{Name: node, Host: node}
	}
	t := target(node)
	t.Name = cmp.Or(t.Name, node)
	return t
}
