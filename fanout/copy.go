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
func Upload(ctx context.Context, c transport.Copier, nodes nodeset.Set, target func(node string) transport.Target,
	o Options, u transport.Upload,
) (Results[transport.Transfer], error) {
	send, err := c.Uploader(ctx, u)
	if err != nil {
		return nil, err
	}
	o.Name = cmp.Or(o.Name, "upload")
	done := Map(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
		return send(ctx, targetOf(target, node))
	})
	return done, done.Err()
}

// Download fetches files from every node. With several nodes Dest must end in a
// slash, and each gets a directory of its name there. The rest is as for [Upload].
func Download(ctx context.Context, c transport.Copier, nodes nodeset.Set, target func(node string) transport.Target,
	o Options, d transport.Download,
) (Results[transport.Transfer], error) {
	if err := d.Check(nodes.Len()); err != nil {
		return nil, err
	}
	o.Name = cmp.Or(o.Name, "download")
	done := Map(ctx, nodes, o, func(ctx context.Context, node string) (transport.Transfer, error) {
		d := d
		if !filepath.IsLocal(node) {
			return transport.Transfer{}, fault.Errorf(fault.Usage, "%q cannot name a directory", node)
		} else if nodes.Len() > 1 {
			d.Dest += node + "/"
		}
		return c.Download(ctx, targetOf(target, node), d)
	})
	return done, done.Err()
}

func targetOf(target func(string) transport.Target, node string) transport.Target {
	if target == nil {
		return transport.Target{Name: node, Host: node}
	}
	t := target(node)
	t.Name = cmp.Or(t.Name, node)
	return t
}
