package config

import (
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/provision"
)

// Boot has the commands of the site's own provisioner.
type Boot struct {
	Role       string   `key:"role" is:"role" doc:"Where its commands run"`
	Arm        []string `key:"arm" doc:"Arms $NODES, or each $NODE, to install $IMAGE; it must restart no node"`
	Disarm     []string `key:"disarm" doc:"Takes that back"`
	Status     []string `key:"status" doc:"Prints the nodes that are armed, and must only read"`
	StaysArmed bool     `key:"staysArmed" doc:"An installation does not disarm its node, so a reinstall waits and does that"`
}

// Configure says how a new system is configured from another host.
type Configure struct {
	Role    string   `key:"role" is:"role" doc:"Where Ansible or the command runs"`
	Ansible *Ansible `key:"ansible" doc:"A playbook to run"`
	Command []string `key:"command" doc:"Configures $NODES, or each $NODE, in place of Ansible"`
}

// Ansible has the arguments of ansible-playbook.
type Ansible struct {
	Playbook  string   `key:"playbook" need:"yes" doc:"The playbook, on the role's host"`
	Inventory string   `key:"inventory" doc:"Ansible's inventory; that of ansible.cfg if left out"`
	Config    string   `key:"config" doc:"The ansible.cfg to use"`
	Args      []string `key:"args" doc:"Further arguments of ansible-playbook"`
}

// resolveLocalPaths makes the paths of the provisioner and of Ansible absolute if their role is this
// machine. On another host they are left as they are written.
func (r *Resolved) resolveLocalPaths(base *pathBase) {
	resolve := func(text *string, path ...string) {
		if written := r.Tree.Get(append([]string{"services"}, path...)...); written != nil && *text != "" {
			*text = base.absolute(written)
		}
	}
	// A program without a slash is looked for on the PATH.
	resolveProgram := func(argv []string, path ...string) {
		if len(argv) > 0 && strings.Contains(argv[0], "/") && !strings.ContainsAny(argv[0], " $") {
			resolve(&argv[0], append(path, "0")...)
		}
	}
	if boot := r.Services.Boot; boot.Role == LocalRole {
		resolveProgram(boot.Arm, "boot", "arm")
		resolveProgram(boot.Disarm, "boot", "disarm")
		resolveProgram(boot.Status, "boot", "status")
	}
	configure := r.Services.Configure
	if configure.Role != LocalRole {
		return
	}
	resolveProgram(configure.Command, "configure", "command")
	if ansible := configure.Ansible; ansible != nil {
		resolve(&ansible.Playbook, "configure", "ansible", "playbook")
		resolve(&ansible.Config, "configure", "ansible", "config")
		if !strings.Contains(ansible.Inventory, ",") { // with a comma it is a list of hosts
			resolve(&ansible.Inventory, "configure", "ansible", "inventory")
		}
	}
}

// hasRoleKey reports whether a service's role is written. An empty role switches the service off,
// whereas one that is left out has been forgotten.
func (c *checker) hasRoleKey(service string) bool {
	return c.Tree.Get("services", service, "role") != nil
}

func (c *checker) checkBoot() {
	boot := c.Services.Boot
	hasCommands := boot.Arm != nil || boot.Disarm != nil || boot.Status != nil
	if boot.Role == "" && (!hasCommands || c.hasRoleKey("boot")) {
		return
	}
	if boot.Role == "" {
		c.fail(keyPath{"services", "boot", "role"}, "role is missing; name the host of the provisioner, or local")
	}
	c.checkTemplate(keyPath{"services", "boot", "arm"}, boot.Arm, provision.ToArm)
	c.checkTemplate(keyPath{"services", "boot", "disarm"}, boot.Disarm, provision.ToChange)
	if len(boot.Status) > 0 {
		c.checkTemplate(keyPath{"services", "boot", "status"}, boot.Status, provision.ToList)
	}
}

func (c *checker) checkConfigure() {
	configure := c.Services.Configure
	path := keyPath{"services", "configure"}
	ways := countTrue(configure.Ansible != nil, len(configure.Command) > 0)
	if configure.Role == "" && (ways == 0 || c.hasRoleKey("configure")) {
		return
	}
	if configure.Role == "" {
		c.fail(append(path, "role"), "role is missing; name the host on which it runs, or local")
	}
	switch {
	case ways != 1:
		c.fail(path, "needs exactly one of ansible and command")
	case configure.Ansible == nil:
		c.checkTemplate(append(path, "command"), configure.Command, provision.ToChange)
	default:
		c.checkAnsible(append(path, "ansible"), configure.Ansible)
	}
}

func (c *checker) checkAnsible(path keyPath, ansible *Ansible) {
	if strings.HasPrefix(ansible.Playbook, "-") {
		c.fail(append(path, "playbook"), "would be taken for an option; put options under args")
	}
	for _, argument := range ansible.Args {
		switch option, _, _ := strings.Cut(argument, "="); option {
		case "--limit", "-l":
			c.fail(append(path, "args"), "leave out %s: the limit is always the nodes that are reinstalled", option)
		case "--check", "-C":
			c.fail(append(path, "args"), "leave out %s: nodes would pass without being configured", option)
		}
	}
}

func (c *checker) checkTemplate(path keyPath, template provision.Template, use provision.TemplateUse) {
	if written := c.Tree.Get(path...); written != nil && written.Kind != yamltree.List && written.Kind != yamltree.Null {
		return // the decoder has reported that
	}
	if err := template.Check(use); err != nil {
		c.fail(path, "%v", err)
	}
}
