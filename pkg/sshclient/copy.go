package sshclient

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/transfer"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Uploader reads and checks the sources once, and returns the function that sends them
// to a host. Files travel over SFTP. Replacing a file also needs stat and GNU cp on the
// host, and seeing that a file is unchanged needs sha256sum.
func (c *Client) Uploader(
	ctx context.Context,
	u transport.Upload,
) (func(context.Context, transport.Target) (transport.Transfer, error), error) {
	sources, err := upload.Read(ctx, u)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, t transport.Target) (transport.Transfer, error) {
		own, err := sources.For(t)
		if err != nil {
			return transport.Transfer{}, err
		}
		work := func(ctx context.Context, h *transfer.Host) (transport.Transfer, error) {
			return transfer.Upload(ctx, h, own)
		}
		return c.transfer(ctx, t, u.StallTimeout, work)
	}, nil
}

// Download fetches files from one host over SFTP.
func (c *Client) Download(ctx context.Context, t transport.Target, d transport.Download) (transport.Transfer, error) {
	if err := d.Check(1); err != nil {
		return transport.Transfer{}, err
	}
	return c.transfer(ctx, t, d.StallTimeout, func(ctx context.Context, h *transfer.Host) (transport.Transfer, error) {
		return transfer.Download(ctx, h, d)
	})
}

// transfer connects to the target, and does the work in an SFTP session.
func (c *Client) transfer(
	ctx context.Context, t transport.Target, stallTimeout time.Duration, work transfer.Work,
) (transport.Transfer, error) {
	rt, err := c.route(t)
	if err != nil {
		return transport.Transfer{}, err
	}
	l, err := c.connect(ctx, rt, openssh.ManySessions)
	if err != nil {
		return transport.Transfer{}, err
	}
	defer l.Close()
	return transfer.Do(ctx, t, l, stallTimeout, work)
}
