package doctor

import (
	"context"
	"net"
	"strings"

	"golang.org/x/crypto/ssh/agent"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// agent checks that the ssh agent, if there is one, answers and holds a key.
func (k checker) agent(ctx context.Context) Check {
	const name = "ssh agent"
	socket := k.getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return passed(name, "none; key files are used")
	}
	keys, err := agentKeys(ctx, socket)
	if err != nil {
		return warned(name, "does not answer: "+err.Error(), `run: eval "$(ssh-agent)" && ssh-add`)
	}
	if len(keys) == 0 {
		return warned(name, "holds no key", "run: ssh-add")
	}
	return passed(name, "holds %d of your keys", len(keys))
}

func agentKeys(ctx context.Context, socket string) ([]*agent.Key, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return agent.NewClient(conn).List()
}

// A transportChoice is the ssh transport that a host gets, and why.
type transportChoice struct {
	transport sshclient.Transport
	// reason is what calls for OpenSSH. It is empty if nothing does.
	reason string
	// problem is why no transport could be chosen.
	problem string
}

// A transportGroup is the hosts for which the same choice was made.
type transportGroup struct {
	choice transportChoice
	roles  []string
	nodes  []string
}

// transports has one check for all hosts that get the same transport for the same reason.
// It looks at every node, since ssh_config may tell any two apart.
func (k checker) transports() (report Report, usesOpenSSH bool) {
	for _, group := range k.transportGroups() {
		report = append(report, group.check())
		if group.choice.problem == "" && group.choice.transport == sshclient.OpenSSH {
			usesOpenSSH = true
		}
	}
	return report, usesOpenSSH
}

// transportGroups sorts the roles and the nodes into groups, in the order of their first hosts.
func (k checker) transportGroups() []*transportGroup {
	c := k.cluster
	var groups []*transportGroup
	byChoice := map[transportChoice]*transportGroup{}
	groupOf := func(target transport.Target) *transportGroup {
		choice := k.chooseTransport(target)
		if byChoice[choice] == nil {
			byChoice[choice] = &transportGroup{choice: choice}
			groups = append(groups, byChoice[choice])
		}
		return byChoice[choice]
	}

	for _, role := range c.Roles() {
		target, err := c.Role(role)
		if err != nil || role == config.LocalRole {
			continue
		}
		group := groupOf(target)
		group.roles = append(group.roles, role)
	}
	for node := range c.Nodes().All() {
		group := groupOf(c.Target(node, cluster.Access{}))
		group.nodes = append(group.nodes, node)
	}
	if len(groups) == 0 {
		groupOf(c.Target("host", cluster.Access{})).roles = []string{"hosts in general"}
	}
	return groups
}

func (k checker) chooseTransport(target transport.Target) transportChoice {
	chosen, reason, err := k.cluster.SSH().TransportFor(target)
	choice := transportChoice{transport: chosen, reason: reason}
	if err != nil {
		choice.problem = err.Error()
	}
	return choice
}

func (g transportGroup) check() Check {
	const name = "ssh transport"
	names := g.roles
	if len(g.nodes) > 0 {
		names = append(names, nodeset.OfValid(g.nodes...).String())
	}
	hosts := strings.Join(names, ", ")
	if g.choice.problem != "" {
		const fix = "correct that in the ssh settings, or in the files of ssh.include"
		return failed(name, hosts+": "+g.choice.problem, fix)
	}
	why := "nothing calls for OpenSSH"
	if g.choice.reason != "" {
		why = "because of " + g.choice.reason
	}
	return passed(name, "%s (%s) for %s", g.choice.transport, why, hosts)
}
