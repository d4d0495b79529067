package config_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProvisionerRefuses(t *testing.T) {
	const boot = "boot: {role: local, disarm: [x, $NODES], "
	for spec, want := range map[string]string{
		"boot: {arm: [x, $NODES], disarm: [x, $NODE]}":                          "services.boot.role: role is missing",
		"boot: {role: local, arm: [x, $NODES]}":                                 "services.boot.disarm: the program is missing",
		boot + "arm: x $NODES}":                                                 "services.boot.arm: must be a list",
		boot + "arm: [x $NODES]}":                                               `services.boot.arm: "x $NODES" is no program`,
		boot + "arm: [x]}":                                                      "services.boot.arm: it names no node",
		boot + "arm: [x, $NODES], status: [x, $IMAGE]}":                         "services.boot.status: only the command that arms",
		"configure: {role: local}":                                              "services.configure: needs exactly one of",
		"configure: {command: [x, $NODES]}":                                     "services.configure.role: role is missing",
		"configure: {role: local, command: [x, $nodes]}":                        "services.configure.command: $nodes is none of",
		"configure: {role: local, ansible: {config: a}}":                        "playbook is missing",
		"configure: {role: local, ansible: {playbook: a, args: [--limit=all]}}": "services.configure.ansible.args: leave out --limit",
	} {
		assertOneProblem(t, "f:5:..."+want, setup{}.problems(t, site("services: {"+spec+"}")))
	}
}

func TestAProvisionersPathsStartAtTheSiteOnlyOnThisMachine(t *testing.T) {
	text := site(`hosts: {mgmt: {host: mgmt}}
services:
  boot: {role: local, arm: [bin/arm, $NODES], disarm: [disarm, $NODES]}
  configure: {role: local, ansible: {playbook: site.yml}}`) + cluster("")
	here := setup{}.settings(t, text)
	dir := filepath.Dir(here.Tree.Get("services", "boot", "role").File)
	assert.Equal(t, []string{dir + "/bin/arm", "$NODES"}, here.Services.Boot.Arm)
	assert.Equal(t, "disarm", here.Services.Boot.Disarm[0])
	assert.Equal(t, dir+"/site.yml", here.Services.Configure.Ansible.Playbook)

	there := setup{set: []string{"services.boot.role=mgmt", "services.configure.role=mgmt"}}.settings(t, text)
	assert.Equal(t, "bin/arm", there.Services.Boot.Arm[0])
	assert.Equal(t, "site.yml", there.Services.Configure.Ansible.Playbook)

	off := setup{set: []string{"services.boot.role=", "services.configure.role="}}.settings(t, text)
	assert.Empty(t, off.Services.Boot.Role)
}
