package doctor

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// A needKind says what sort of thing a requirement is.
type needKind string

// The kinds of need. The last five are only ever on this machine.
const (
	needProgram      needKind = "program"
	needAdminProgram needKind = "admin program"  // also found in the sbin directories
	needXargs        needKind = "parallel xargs" // one that has -0 and -P
	needPath         needKind = "path"           // a file or directory that can be read
	needWritableDir  needKind = "writable directory"
	needTrustFile    needKind = "trust file"  // one that others must not write
	needSecretFile   needKind = "secret file" // one that others must not read
	needAgeFile      needKind = "age file"
	needVariable     needKind = "variable"
	needSops         needKind = "sops" // a recent one
)

// A requirement is something that the site's commands expect to find.
type requirement struct {
	// Role is where; local is this machine.
	Role string
	Kind needKind
	// Name is that of the program, file or variable.
	Name string
	// Setting is the key of the configuration that calls for it.
	Setting string
}

// needTable has an entry for each subject. A need with no role or no name is
// dropped, so an entry need not ask whether its subject is configured.
var needTable = []func(site *config.Resolved, need needAdder){
	func(site *config.Resolved, need needAdder) { // ssh
		need("ssh.knownHostsFile", config.LocalRole, needTrustFile, site.SSH.KnownHostsFile)
	},
	func(site *config.Resolved, need needAdder) { // secrets
		for _, name := range slices.Sorted(maps.Keys(site.Credentials)) {
			p := site.Credentials[name].Password
			setting := "credentials." + name + ".password"
			need(setting, config.LocalRole, needVariable, p.FromEnv)
			need(setting, config.LocalRole, needSecretFile, p.File)
			need(setting, config.LocalRole, needAgeFile, p.AgeFile)
			need(setting, config.LocalRole, needProgram, programOf(p.Command))
			if p.SecretRef != nil {
				need("workstation.sopsBinary", config.LocalRole, needSops, site.Workstation.SopsBinary)
			}
		}
		for _, secret := range site.Services.Cinc.Secrets {
			if secret.SecretRef != nil {
				need("workstation.sopsBinary", config.LocalRole, needSops, site.Workstation.SopsBinary)
			} else if !strings.Contains(secret.Source, "{name}") {
				need("services.cinc.secrets", config.LocalRole, needAgeFile, secret.Source)
			}
		}
		need("workstation.identities", config.LocalRole, needSecretFile, site.Workstation.Identities...)
	},
	func(site *config.Resolved, need needAdder) { // groups
		for _, name := range slices.Sorted(maps.Keys(site.Groups.Sources)) {
			if e := site.Groups.Sources[name].Exec; e != nil {
				need("groups.sources."+name, e.Role, needProgram, programOf(e.Map), programOf(e.All), programOf(e.List), programOf(e.Reverse))
			}
		}
	},
	tunnelNeeds,
	dhcpNeeds,
	func(site *config.Resolved, need needAdder) { // Slurm
		need("slurm.role", site.Slurm.Role, needProgram, slurm.Programs()...)
	},
	bootNeeds,
	func(site *config.Resolved, need needAdder) { // InfiniBand
		need("services.fabric.role", site.Services.Fabric.Role, needAdminProgram, "iblinkinfo", "perfquery", "ibqueryerrors")
	},
	func(site *config.Resolved, need needAdder) { // BMCs
		ipmi := site.BMC.IPMI
		need("bmc.redfish.caFile", config.LocalRole, needTrustFile, site.BMC.Redfish.CAFile)
		if _, err := os.Stat(site.BMC.Redfish.PinStore); err == nil { // the first pin makes it
			need("bmc.redfish.pinStore", config.LocalRole, needTrustFile, site.BMC.Redfish.PinStore)
		}
		need("bmc.ipmi.via", ipmi.Via, needAdminProgram, "fping")
		switch role := cmp.Or(ipmi.Via, config.LocalRole); {
		case ipmi.Backend == "ipmitool":
			need("bmc.ipmi", role, needAdminProgram, ipmi.IPMIToolPath)
			need("bmc.ipmi", role, needXargs, "xargs")
		case ipmi.Backend == "ipmipower", ipmi.Backend == "" && ipmi.Via != "":
			need("bmc.ipmi", role, needAdminProgram, ipmi.IPMIPowerPath, ipmi.IPMIToolPath)
			need("bmc.ipmi", role, needXargs, "xargs")
		}
	},
}

type needAdder func(setting, role string, kind needKind, names ...string)

func programOf(argv []string) string {
	if len(argv) == 0 {
		return ""
	}
	return argv[0]
}

// needsOf lists, each once, what the configuration calls for here and on the roles.
func needsOf(site *config.Resolved) []requirement {
	var needs []requirement
	for _, subject := range needTable {
		subject(site, func(setting, role string, kind needKind, names ...string) {
			for _, name := range names {
				same := func(n requirement) bool { return n.Role == role && n.Kind == kind && n.Name == name }
				if role != "" && name != "" && !slices.ContainsFunc(needs, same) {
					needs = append(needs, requirement{Role: role, Kind: kind, Name: name, Setting: setting})
				}
			}
		})
	}
	return needs
}

func tunnelNeeds(site *config.Resolved, need needAdder) {
	for _, name := range slices.Sorted(maps.Keys(site.Tunnels)) {
		t := site.Tunnels[name]
		need("workstation.sshuttleBinary", config.LocalRole, needProgram, site.Workstation.SshuttleBinary)
		need("tunnels", config.LocalRole, needProgram, site.SSH.Binary, "logger")
		hop, _ := site.ParseHop(t.Remote)
		if !slices.ContainsFunc(t.Options, func(o string) bool { return strings.HasPrefix(o, "--py") }) {
			need("tunnels."+name, hop.Role, needProgram, "python3")
		}
	}
}

func dhcpNeeds(site *config.Resolved, need needAdder) {
	s := site.Services.DHCP
	need("services.dhcp.role", s.Role, needProgram, "getent", "grep", "head", "tail", "tr")
	need("services.dhcp.role", s.Role, needAdminProgram, "tcpdump")
	need("services.dhcp.configPath", s.Role, needPath, s.ConfigPath)
	need("services.dhcp.logPath", s.Role, needPath, s.LogPath)
	if s.LogPath == "" {
		need("services.dhcp.role", s.Role, needProgram, "journalctl")
	}
}

func bootNeeds(site *config.Resolved, need needAdder) {
	pxe := site.Services.PXE
	tftp := site.Services.TFTP
	need("services.pxesrv", pxe.Role, needProgram, "ln", "readlink")
	need("services.pxesrv.root", pxe.Role, needWritableDir, pxe.Root)
	need("services.pxesrv.bootPath", pxe.Role, needPath, pxe.BootPath)
	need("services.pxesrv.logPath", pxe.Role, needPath, pxe.LogPath)
	if pxe.RepoPath != "" {
		need("services.pxesrv.repoPath", pxe.Role, needProgram, "git")
		need("services.pxesrv.repoPath", pxe.Role, needWritableDir, pxe.RepoPath)
	}
	for _, rule := range site.BootPaths {
		need("bootPaths", pxe.Role, needPath, (&provision.PXE{
			Root:    pxe.Root,
			BootDir: pxe.BootPath,
		}).Resolve(rule.Path))
	}
	need("services.tftp", tftp.Role, needProgram, "ln", "readlink")
	need("services.tftp.root", tftp.Role, needPath, tftp.Root)
	need("services.tftp.grubPath", tftp.Role, needWritableDir, tftp.GrubPath)
	need("services.tftp.logPath", tftp.Role, needPath, tftp.LogPath)
}
