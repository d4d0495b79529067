package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (c *Cluster) relayUpload(ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload) (Transfers, error) {
	sources, err := upload.Read(ctx, u)
	if err != nil {
		return nil, err
	}
	o.Name, o.Timeout = cmp.Or(o.Name, "upload"), c.commandTimeout(c.copyTimeout(o.Timeout))
	var done Transfers
	for _, r := range c.relayed(ctx, nodes, a, fanout.Job{Options: o, Argv: sources.Receiver()}, sources.WriteStream) {
		result := fanout.Result[transport.Transfer]{Node: r.Node, Err: r.Err, Took: r.Took}
		if _, exited := errors.AsType[fanout.ExitError](r.Err); exited && r.Value.Stderr.Len() > 0 {
			result.Err = errors.New(r.Value.Stderr.LastLine())
		} else if r.Err == nil {
			result.Value, result.Err = upload.ReadReceipt(r.Value.Stdout.String())
		}
		done = append(done, result)
	}
	return done, nil
}
