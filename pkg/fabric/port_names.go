package fabric

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// namePorts gives each port its peer and its node. After an error the ports have the nodes
// that their descriptions name.
func (c *Client) namePorts(ctx context.Context, ports []ReportedPort, peers map[portID]Port) error {
	owners, err := c.owners(ctx)
	for i, p := range ports {
		peer := peers[p.id()]
		ports[i].Peer = peer
		ports[i].Node = cmp.Or(owners.byGUID[p.GUID], owners.byGUID[peer.GUID], owners.describedBy(p.Port), owners.describedBy(peer))
	}
	return err
}

// unnamed says what an error of the sweep, or of the GUIDs, means for a report. It returns nil for nil.
func unnamed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the nodes behind some ports are not known: %w", err)
}

// portOwners tells which node a port belongs to.
type portOwners struct {
	nodes  nodeset.Set
	byGUID map[GUID]string
}

// owners looks up the GUIDs of all nodes.
func (c *Client) owners(ctx context.Context) (portOwners, error) {
	owners := portOwners{nodes: c.options.Nodes, byGUID: map[GUID]string{}}
	identities, err := c.options.GUIDs(ctx, c.options.Nodes)
	for _, node := range identities {
		for _, id := range node.Value {
			owners.byGUID[id.GUID] = node.Node
		}
	}
	return owners, err
}

// describedBy returns the node that a port's description names, or "". Linux describes an
// adapter by the host's name and its own: "exe0001 mlx5_0".
func (o portOwners) describedBy(p Port) string {
	host, _, _ := strings.Cut(p.Description, " ")
	short, _, _ := strings.Cut(host, ".")
	for _, name := range []string{host, short} {
		if o.nodes.Contains(name) {
			return name
		}
	}
	return ""
}
