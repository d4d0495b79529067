package status

import "context"

// askDHCP fills [Node.DHCP].
func (c *collector) askDHCP(ctx context.Context) {
	server, err := c.site.DHCP()
	if err != nil {
		return
	}
	server.Timeout = c.clock.remoteTimeout(server.Timeout)
	requests, err := withinLimit(ctx, c.clock, server.LastRequests, c.set)
	for name, n := range c.nodes {
		n.DHCP = reading(requests[name], err)
	}
}
