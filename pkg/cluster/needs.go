package cluster

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/slurm"
)

// A NeedKind says what sort of thing a [Need] is.
type NeedKind string

// The kinds of need. The last five are only ever on this machine.
const (
	NeedProgram      NeedKind = "program"
	NeedAdminProgram NeedKind = "admin program"  // also found in the sbin directories
	NeedXargs        NeedKind = "parallel xargs" // one that has -0 and -P
	NeedPath         NeedKind = "path"           // a file or directory that can be read
	NeedWritableDir  NeedKind = "writable directory"
	NeedTrustFile    NeedKind = "trust file"  // one that others must not write
	NeedSecretFile   NeedKind = "secret file" // one that others must not read
	NeedAgeFile      NeedKind = "age file"
	NeedVariable     NeedKind = "variable"
	NeedSops         NeedKind = "sops" // a recent one
)

// A Need is something that the site's commands expect to find.
type Need struct {
	// Role is where; local is this machine.
	Role string
	Kind NeedKind
	// Name is that of the program, file or variable.
	Name string
	// Setting is the key of the configuration that calls for it.
	Setting string
}

// needTable has an entry for each subject. A need with no role or no name is
// dropped, so an entry need not ask whether its subject is configured.
var needTable = []func(c *Cluster, need needAdder){
	func(c *Cluster, need needAdder) { // ssh
		need("ssh.knownHostsFile", config.LocalRole, NeedTrustFile, c.settings.SSH.KnownHostsFile)
	},
	func(c *Cluster, need needAdder) { // secrets
		for _, name := range slices.Sorted(maps.Keys(c.settings.Credentials)) {
			p, setting := c.settings.Credentials[name].Password, "credentials."+name+".password"
			need(setting, config.LocalRole, NeedVariable, p.FromEnv)
			need(setting, config.LocalRole, NeedSecretFile, p.File)
			need(setting, config.LocalRole, NeedAgeFile, p.AgeFile)
			need(setting, config.LocalRole, NeedProgram, programOf(p.Command))
			if p.SecretRef != nil {
				need("workstation.sopsBinary", config.LocalRole, NeedSops, c.settings.Workstation.SopsBinary)
			}
		}
		for _, secret := range c.settings.Services.Cinc.Secrets {
			if secret.SecretRef != nil {
				need("workstation.sopsBinary", config.LocalRole, NeedSops, c.settings.Workstation.SopsBinary)
			} else if !strings.Contains(secret.Source, "{name}") {
				need("services.cinc.secrets", config.LocalRole, NeedAgeFile, secret.Source)
			}
		}
		need("workstation.identities", config.LocalRole, NeedSecretFile, c.settings.Workstation.Identities...)
	},
	func(c *Cluster, need needAdder) { // groups
		for _, name := range slices.Sorted(maps.Keys(c.settings.Groups.Sources)) {
			if e := c.settings.Groups.Sources[name].Exec; e != nil {
				need("groups.sources."+name, e.Role, NeedProgram, programOf(e.Map), programOf(e.All), programOf(e.List), programOf(e.Reverse))
			}
		}
	},
	(*Cluster).tunnelNeeds,
	(*Cluster).dhcpNeeds,
	func(c *Cluster, need needAdder) { // Slurm
		need("slurm.role", c.settings.Slurm.Role, NeedProgram, slurm.Programs()...)
	},
	(*Cluster).bootNeeds,
	func(c *Cluster, need needAdder) { // InfiniBand
		need("services.fabric.role", c.settings.Services.Fabric.Role, NeedAdminProgram, "iblinkinfo", "perfquery", "ibqueryerrors")
	},
	func(c *Cluster, need needAdder) { // BMCs
		ipmi := c.settings.BMC.IPMI
		need("bmc.redfish.caFile", config.LocalRole, NeedTrustFile, c.settings.BMC.Redfish.CAFile)
		if _, err := os.Stat(c.settings.BMC.Redfish.PinStore); err == nil { // the first pin makes it
			need("bmc.redfish.pinStore", config.LocalRole, NeedTrustFile, c.settings.BMC.Redfish.PinStore)
		}
		need("bmc.ipmi.via", ipmi.Via, NeedAdminProgram, "fping")
		switch role := cmp.Or(ipmi.Via, config.LocalRole); {
		case ipmi.Backend == "ipmitool":
			need("bmc.ipmi", role, NeedAdminProgram, ipmi.IPMIToolPath)
			need("bmc.ipmi", role, NeedXargs, "xargs")
		case ipmi.Backend == "ipmipower", ipmi.Backend == "" && ipmi.Via != "":
			need("bmc.ipmi", role, NeedAdminProgram, ipmi.IPMIPowerPath, ipmi.IPMIToolPath)
			need("bmc.ipmi", role, NeedXargs, "xargs")
		}
	},
}

type needAdder func(setting, role string, kind NeedKind, names ...string)

func programOf(argv []string) string {
	if len(argv) == 0 {
		return ""
	}
	return argv[0]
}

// Needs lists, each once, what the configuration calls for here and on the roles.
// Package doctor looks for them.
func (c *Cluster) Needs() []Need {
	var needs []Need
	for _, subject := range needTable {
		subject(c, func(setting, role string, kind NeedKind, names ...string) {
			for _, name := range names {
				same := func(n Need) bool { return n.Role == role && n.Kind == kind && n.Name == name }
				if role != "" && name != "" && !slices.ContainsFunc(needs, same) {
					needs = append(needs, Need{role, kind, name, setting})
				}
			}
		})
	}
	return needs
}

// SSHProgram is the program that the OpenSSH transport runs.
func (c *Cluster) SSHProgram() string { return c.settings.SSH.Binary }
