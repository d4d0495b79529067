package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/ansible"
)

// Ansible says how a [Configurer] calls ansible-playbook. The paths are on the Configurer's host.
type Ansible struct {
	Playbook string
	// Inventory may be empty, to leave it to Ansible's configuration.
	Inventory string
	// Config is an ansible.cfg. It may be empty.
	Config string
	// Args are further arguments.
	Args []string
	// KnownHostsFile is a host key file that Ansible's ssh trusts beside the account's own, which
	// lacks the key of a new system. It may be empty.
	KnownHostsFile string
	// HostName returns another name that the inventory may have for a node. It may be nil.
	HostName func(node string) string
}

const ansibleProgram = "ansible-playbook"

// command returns what calls ansible-playbook for the hosts. The variables make it print what
// package ansible reads, whatever the site's ansible.cfg says.
func (a *Ansible) command(hosts []string, options ...string) []string {
	argv := []string{
		"env",
		"ANSIBLE_STDOUT_CALLBACK=default",
		"ANSIBLE_FORCE_COLOR=0",
		"ANSIBLE_NOCOLOR=1",
		"ANSIBLE_NOCOWS=1",
		"ANSIBLE_HOST_PATTERN_MISMATCH=ignore",
	}
	if a.Config != "" {
		argv = append(argv, "ANSIBLE_CONFIG="+a.Config)
	}
	argv = append(argv, ansibleProgram)
	if a.KnownHostsFile != "" {
		trust := transport.Quote("-o", fmt.Sprintf("GlobalKnownHostsFile=%q /etc/ssh/ssh_known_hosts", a.KnownHostsFile))
		argv = append(argv, "--ssh-extra-args="+trust, "--sftp-extra-args="+trust, "--scp-extra-args="+trust)
	}
	return slices.Concat(argv, options, a.arguments(strings.Join(hosts, ",")))
}

// arguments returns the site's arguments. The limit comes last, so that none of them replaces it.
func (a *Ansible) arguments(limit string) []string {
	arguments := []string{a.Playbook}
	if a.Inventory != "" {
		arguments = append(arguments, "--inventory", a.Inventory)
	}
	return slices.Concat(arguments, a.Args, []string{"--limit", limit})
}

// namesFor returns the names that the inventory may have for a node.
func (a *Ansible) namesFor(node string) []string {
	if a.HostName == nil || a.HostName(node) == node {
		return []string{node}
	}
	return []string{node, a.HostName(node)}
}

// A playbookRun is a playbook that has been prepared for some nodes.
type playbookRun struct {
	*Configurer
	// hosts has the inventory's name for each node.
	hosts map[string]string
	// plays is the number of plays in the playbook.
	plays int
}

func (c *Configurer) prepareAnsible(ctx context.Context, nodes nodeset.Set) (Step, error) {
	if err := findProgram(ctx, c.host(), ansibleProgram, "services.configure.ansible"); err != nil {
		return Step{}, err
	}
	run := &playbookRun{Configurer: c, hosts: map[string]string{}}
	listings := fittingCalls(nodes, func(nodes []string) []string {
		var names []string
		for _, node := range nodes {
			names = append(names, c.Ansible.namesFor(node)...)
		}
		return c.Ansible.command(names, "--list-hosts")
	})
	for _, listing := range listings {
		if err := run.findHosts(ctx, listing); err != nil {
			return Step{}, fmt.Errorf("services.configure.ansible: %w", err)
		}
	}
	shown := append(Template{ansibleProgram}, c.Ansible.arguments(nodesPlaceholder)...)
	return Step{Actions: []change.Action{shown.action(nodes, "", c.host().via())}, All: run.configure}, nil
}

// findHosts asks Ansible which hosts the plays would run on, which contacts no node. It fails unless
// those are exactly the nodes of the call.
func (r *playbookRun) findHosts(ctx context.Context, c call) error {
	output, err := r.host().remote().Output(ctx, ansibleProgram, transport.Command{Argv: c.argv})
	if exit, ok := errors.AsType[*transport.ExitError](err); ok {
		exit.Said = ansible.Complaint(exit.Said)
		return fault.Wrap(fault.Usage, exit)
	}
	if err != nil {
		return err
	}
	listing := ansible.ParseListing(output)
	r.plays = listing.Plays
	for node := range c.nodes.All() {
		for _, name := range r.Ansible.namesFor(node) {
			if listing.Hosts[name] && r.hosts[node] == "" {
				r.hosts[node] = name
			}
			delete(listing.Hosts, name)
		}
	}
	if missed := c.nodes.Filter(func(node string) bool { return r.hosts[node] == "" }); !missed.IsEmpty() {
		return fault.Errorf(fault.Usage, "no play of %s is for %v; check Ansible's inventory, and the hosts of the plays",
			r.Ansible.Playbook, missed)
	}
	if len(listing.Hosts) > 0 {
		return fault.Errorf(fault.Usage, "Ansible would run on other hosts too, since its inventory has a group named like one of %v", c.nodes)
	}
	return nil
}

// configure runs the playbook, and fails each node that the recap does not show as ok.
func (r *playbookRun) configure(ctx context.Context, nodes []*Node) error {
	byName := make(map[string]*Node, len(nodes))
	for _, n := range nodes {
		byName[n.Name] = n
	}
	// Each round but the last fails a node, so this ends. No round has an empty limit, which would
	// stand for every host.
	for left := Names(nodes); !left.IsEmpty(); {
		var inDoubt nodeset.Set
		for _, c := range fittingCalls(left, r.commandFor) {
			inDoubt = inDoubt.Union(r.play(ctx, c, byName))
		}
		left = inDoubt
	}
	return nil
}

func (r *playbookRun) commandFor(nodes []string) []string {
	hosts := make([]string, len(nodes))
	for i, node := range nodes {
		hosts[i] = r.hosts[node]
	}
	return r.Ansible.command(hosts)
}

// play makes one call, and judges its nodes. It returns those that need another call: if the failure
// of a host has ended the playbook early, the recap shows the other hosts as ok, though they are not done.
func (r *playbookRun) play(ctx context.Context, c call, nodes map[string]*Node) (inDoubt nodeset.Set) {
	output, err := r.runToEnd(ctx, ansibleProgram, c.argv)
	report := ansible.ParseRun(string(output))
	exit, exited := errors.AsType[*transport.ExitError](err)
	if exited {
		exit.Said = ansible.Complaint(exit.Said)
	}
	var passed []string
	anyHostFailed := false
	for name := range c.nodes.All() {
		n := nodes[name]
		host, inRecap := report.Hosts[r.hosts[name]]
		n.Report(host.Counts)
		switch {
		case err != nil && (!exited || len(report.Hosts) == 0):
			n.Fail(err)
		case !inRecap:
			n.Fail(fault.Errorf(fault.Failed, "Ansible has not touched it: its recap does not name %s", r.hosts[name]))
		case host.Failed > 0, host.Unreachable > 0:
			anyHostFailed = true
			n.Fail(hostFailure(host))
		case host.OK == 0:
			n.Fail(fault.Errorf(fault.Failed, "Ansible has run no task on it: %s", host.Counts))
		default:
			passed = append(passed, name)
		}
	}

	mayHaveEndedEarly := report.Aborted || r.plays > 1
	switch {
	case err != nil && !anyHostFailed: // the run itself has failed, or was interrupted
		for _, name := range passed {
			nodes[name].Fail(err)
		}
	case anyHostFailed && mayHaveEndedEarly:
		return nodeset.OfValid(passed...)
	}
	return nodeset.Set{}
}

func hostFailure(host ansible.Host) error {
	if host.Unreachable > 0 {
		return fault.Wrap(fault.Unreachable, &playError{outline: "Ansible could not reach it", said: host.Problem})
	}
	return fault.Wrap(fault.Failed, &playError{outline: "an Ansible task failed on it", said: host.Problem})
}

// A playError is the failure of a playbook on one host.
type playError struct {
	outline string
	// said is what Ansible printed about the failure, or empty.
	said string
}

// Redacted leaves out what Ansible printed, for logs.
func (e *playError) Redacted() string { return e.outline }

func (e *playError) Error() string {
	const maxQuoted = 400
	if e.said == "" {
		return e.outline
	}
	return e.outline + ": " + fault.Excerpt(e.said, maxQuoted)
}
