package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
)

// loginsAhead returns how many nodes may be logged in beyond the fan-out. They get half
// of the spare files at most, since connections that are kept need some too.
func (c *Cluster) loginsAhead() int {
	// Work that clush.conf makes impossible is refused with no login.
	mayRefuse := c.clush.commandErr != nil || c.clush.copyErr != nil
	if c.options.Fanout != 0 || mayRefuse {
		return 0
	}
	possible := c.spareFiles() / 2 / openfiles.PerLogin
	return min(c.settings.Fanout.LoginsAhead, possible)
}

// logInAhead returns a [fanout.Options.LogIn]. If other calls have used up the logins
// ahead, it leaves a node to log in when its turn comes.
func (c *Cluster) logInAhead(a Access) func(context.Context, string) (func(), error) {
	return func(ctx context.Context, node string) (func(), error) {
		select {
		case c.logins <- struct{}{}:
		default:
			return func() {}, nil
		}
		release, err := c.ssh.ConnectAhead(ctx, c.Target(node, a))
		if err != nil {
			<-c.logins
			return nil, err
		}
		return func() {
			release()
			<-c.logins
		}, nil
	}
}
