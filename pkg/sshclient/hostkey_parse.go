package sshclient

import (
	"context"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// ParseKeys makes a host's keys from lines of [HostKey.Type], a space and
// [HostKey.Base64], so that [Client.RecordKeys] can put back what another process forgot.
func (c *Client) ParseKeys(ctx context.Context, t transport.Target, lines ...string) (HostKeys, error) {
	rt, _, err := c.keyRoute(ctx, t)
	if err != nil {
		return HostKeys{}, err
	}
	keys := HostKeys{Name: rt.KeyName(), route: rt}
	for _, line := range lines {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return HostKeys{}, fault.Errorf(fault.Usage, "%q is not a host key of %s", line, keys.Name)
		}
		keys.Keys = append(keys.Keys, hostKeyOf(key))
	}
	return keys, nil
}
