package doctor

import (
	"context"
	"net"
	"strings"

	"golang.org/x/crypto/ssh/agent"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (e examination) agent(ctx context.Context) Check {
	const name = "ssh agent"
	socket := e.getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return passed(name, "none; key files are used")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var keys []*agent.Key
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		keys, err = agent.NewClient(conn).List()
	}
	switch {
	case err != nil:
		return warned(name, "does not answer: "+err.Error(), `run: eval "$(ssh-agent)" && ssh-add`)
	case len(keys) == 0:
		return warned(name, "holds no key", "run: ssh-add")
	}
	return passed(name, "holds %d of your keys", len(keys))
}

// transports has one check for all hosts that get the same transport for the same
// reason. Each kind of node that ssh_config tells apart is found that way too.
func (e examination) transports() (report Report, needsProgram bool) {
	c := e.cluster
	type way struct {
		transport       sshclient.Transport
		reason, problem string
	}
	var ways []way
	roles := map[way][]string{}
	nodes := map[way]map[string]bool{}
	wayOf := func(t transport.Target) way {
		var w way
		var err error
		w.transport, w.reason, err = c.SSH().TransportFor(t)
		if err != nil {
			w.problem = err.Error()
		}
		if nodes[w] == nil {
			ways = append(ways, w)
			nodes[w] = map[string]bool{}
		}
		return w
	}
	for _, role := range c.Roles() {
		if t, err := c.Role(role); err == nil && role != config.LocalRole {
			w := wayOf(t)
			roles[w] = append(roles[w], role)
		}
	}
	for node := range c.Nodes().All() {
		nodes[wayOf(c.Target(node, cluster.Access{}))][node] = true
	}
	if len(ways) == 0 {
		roles[wayOf(c.Target("host", cluster.Access{}))] = []string{"hosts in general"}
	}
	for _, w := range ways {
		hosts := roles[w]
		if len(nodes[w]) > 0 {
			hosts = append(hosts, c.Nodes().Filter(func(node string) bool { return nodes[w][node] }).String())
		}
		const name = "ssh transport"
		if w.problem != "" {
			report = append(report, failed(name, strings.Join(hosts, ", ")+": "+w.problem, "correct that in the ssh settings, or in the files of ssh.include"))
			continue
		}
		why := "nothing calls for OpenSSH"
		if w.reason != "" {
			why = "because of " + w.reason
		}
		report = append(report, passed(name, "%s (%s) for %s", w.transport, why, strings.Join(hosts, ", ")))
		needsProgram = needsProgram || w.transport == sshclient.OpenSSH
	}
	return report, needsProgram
}
