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
	needXargs        needKind = "parallel xargs" // an xargs that has -0 and -P
	needPath         needKind = "path"           // a file or directory that can be read
	needWritableDir  needKind = "writable directory"
	needTrustFile    needKind = "trust file"  // a file that others must not write
	needSecretFile   needKind = "secret file" // a file that others must not read
	needAgeFile      needKind = "age file"
	needVariable     needKind = "variable"
	needSops         needKind = "sops" // a recent release of sops
)

// A requirement is something that the site's commands expect to find.
type requirement struct {
	// Role is where it is expected. The role local is this machine.
	Role string
	Kind needKind
	// Name is that of the program, file or variable.
	Name string
	// Setting is the key of the configuration that calls for it.
	Setting string
}

// needsOf lists, each once, what the configuration calls for here and on the roles.
// The needs of a new subject are added here.
func needsOf(site *config.Resolved) []requirement {
	var needs needList
	needs.add("ssh.knownHostsFile", config.LocalRole, needTrustFile, site.SSH.KnownHostsFile)
	needs.addSecrets(site)
	needs.addGroups(site)
	needs.addTunnels(site)
	needs.addDHCP(site)
	needs.add("slurm.role", site.Slurm.Role, needProgram, slurm.Programs()...)
	needs.addBootServices(site)
	needs.addProvisioner(site)
	needs.addFabric(site)
	needs.addBMCs(site)
	return needs
}

// A needList collects requirements, each once.
type needList []requirement

// add adds a requirement for each name. It skips an empty role or name, so a caller need not
// ask whether its subject is configured.
func (l *needList) add(setting, role string, kind needKind, names ...string) {
	for _, name := range names {
		isSame := func(n requirement) bool { return n.Role == role && n.Kind == kind && n.Name == name }
		if role == "" || name == "" || slices.ContainsFunc(*l, isSame) {
			continue
		}
		*l = append(*l, requirement{Role: role, Kind: kind, Name: name, Setting: setting})
	}
}

func (l *needList) addSecrets(site *config.Resolved) {
	for _, name := range slices.Sorted(maps.Keys(site.Credentials)) {
		password := site.Credentials[name].Password
		setting := "credentials." + name + ".password"
		// What has {name} in it is missing by right for the nodes that never use the credential.
		if !password.DiffersByNode() {
			l.add(setting, config.LocalRole, needVariable, password.FromEnv)
			l.add(setting, config.LocalRole, needSecretFile, password.File)
			l.add(setting, config.LocalRole, needAgeFile, password.AgeFile)
		}
		if program := programOf(password.Command); !strings.Contains(program, "{name}") {
			l.add(setting, config.LocalRole, needProgram, program)
		}
		if password.SecretRef != nil {
			l.add("workstation.sopsBinary", config.LocalRole, needSops, site.Workstation.SopsBinary)
		}
	}
	for _, secret := range site.Services.Cinc.Secrets {
		isPerNode := strings.Contains(secret.Source, "{name}")
		if secret.SecretRef != nil {
			l.add("workstation.sopsBinary", config.LocalRole, needSops, site.Workstation.SopsBinary)
		} else if !isPerNode {
			l.add("services.cinc.secrets", config.LocalRole, needAgeFile, secret.Source)
		}
	}
	l.add("workstation.identities", config.LocalRole, needSecretFile, site.Workstation.Identities...)
}

func (l *needList) addGroups(site *config.Resolved) {
	for _, name := range slices.Sorted(maps.Keys(site.Groups.Sources)) {
		commands := site.Groups.Sources[name].Exec
		if commands == nil {
			continue
		}
		for _, argv := range [][]string{commands.Map, commands.All, commands.List, commands.Reverse} {
			l.add("groups.sources."+name, commands.Role, needProgram, programOf(argv))
		}
	}
}

func (l *needList) addTunnels(site *config.Resolved) {
	// sshuttle needs python3 at the far end, unless an option names another Python.
	namesPython := func(option string) bool { return strings.HasPrefix(option, "--py") }
	for _, name := range slices.Sorted(maps.Keys(site.Tunnels)) {
		tunnel := site.Tunnels[name]
		l.add("workstation.sshuttleBinary", config.LocalRole, needProgram, site.Workstation.SshuttleBinary)
		l.add("tunnels", config.LocalRole, needProgram, site.SSH.Binary, "logger")
		if !slices.ContainsFunc(tunnel.Options, namesPython) {
			hop, _ := site.ParseHop(tunnel.Remote) // a remote that is no role adds no need
			l.add("tunnels."+name, hop.Role, needProgram, "python3")
		}
	}
}

func (l *needList) addDHCP(site *config.Resolved) {
	dhcp := site.Services.DHCP
	l.add("services.dhcp.role", dhcp.Role, needProgram, "getent", "grep", "head", "tail", "tr")
	l.add("services.dhcp.role", dhcp.Role, needAdminProgram, "tcpdump")
	l.add("services.dhcp.configPath", dhcp.Role, needPath, dhcp.ConfigPath)
	l.add("services.dhcp.logPath", dhcp.Role, needPath, dhcp.LogPath)
	if dhcp.LogPath == "" {
		l.add("services.dhcp.role", dhcp.Role, needProgram, "journalctl")
	}
}

func (l *needList) addBootServices(site *config.Resolved) {
	pxe := site.Services.PXE
	l.add("services.pxesrv", pxe.Role, needProgram, "ln", "readlink")
	l.add("services.pxesrv.root", pxe.Role, needWritableDir, pxe.Root)
	l.add("services.pxesrv.bootPath", pxe.Role, needPath, pxe.BootPath)
	l.add("services.pxesrv.logPath", pxe.Role, needPath, pxe.LogPath)
	if pxe.RepoPath != "" {
		l.add("services.pxesrv.repoPath", pxe.Role, needProgram, "git")
		l.add("services.pxesrv.repoPath", pxe.Role, needWritableDir, pxe.RepoPath)
	}
	server := &provision.PXE{Root: pxe.Root, BootDir: pxe.BootPath}
	for _, rule := range site.BootPaths {
		if site.Services.Boot.Role == "" { // for a provisioner the path names an image
			l.add("bootPaths", pxe.Role, needPath, server.Resolve(rule.Path))
		}
	}

	tftp := site.Services.TFTP
	l.add("services.tftp", tftp.Role, needProgram, "ln", "readlink")
	l.add("services.tftp.root", tftp.Role, needPath, tftp.Root)
	l.add("services.tftp.grubPath", tftp.Role, needWritableDir, tftp.GrubPath)
	l.add("services.tftp.logPath", tftp.Role, needPath, tftp.LogPath)
}

func (l *needList) addProvisioner(site *config.Resolved) {
	boot := site.Services.Boot
	l.add("services.boot", boot.Role, needProgram, programOf(boot.Arm), programOf(boot.Disarm), programOf(boot.Status))

	configure := site.Services.Configure
	l.add("services.configure.command", configure.Role, needProgram, programOf(configure.Command))
	if ansible := configure.Ansible; ansible != nil {
		l.add("services.configure.ansible", configure.Role, needProgram, "ansible-playbook")
		l.add("services.configure.ansible", configure.Role, needPath, ansible.Playbook, ansible.Config)
	}
}

func (l *needList) addFabric(site *config.Resolved) {
	role := site.Services.Fabric.Role
	l.add("services.fabric.role", role, needAdminProgram, "iblinkinfo", "perfquery", "ibqueryerrors")
}

func (l *needList) addBMCs(site *config.Resolved) {
	redfish := site.BMC.Redfish
	l.add("bmc.redfish.caFile", config.LocalRole, needTrustFile, redfish.CAFile)
	// The pin store need not exist, since the first pin creates it.
	if _, err := os.Stat(redfish.PinStore); err == nil {
		l.add("bmc.redfish.pinStore", config.LocalRole, needTrustFile, redfish.PinStore)
	}

	ipmi := site.BMC.IPMI
	role := cmp.Or(ipmi.Via, config.LocalRole)
	l.add("bmc.ipmi.via", ipmi.Via, needAdminProgram, "fping")
	switch {
	case ipmi.Backend == "ipmitool":
		l.add("bmc.ipmi", role, needAdminProgram, ipmi.IPMIToolPath)
		l.add("bmc.ipmi", role, needXargs, "xargs")
	case ipmi.Backend == "ipmipower", ipmi.Backend == "" && ipmi.Via != "":
		l.add("bmc.ipmi", role, needAdminProgram, ipmi.IPMIPowerPath, ipmi.IPMIToolPath)
		l.add("bmc.ipmi", role, needXargs, "xargs")
	}
}

// programOf returns the program of a command, or "" for an empty command.
func programOf(argv []string) string {
	if len(argv) == 0 {
		return ""
	}
	return argv[0]
}
