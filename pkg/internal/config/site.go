package config

import "time"

// Site is the spec of a Site document. The tags are described at [Key].
type Site struct {
	Domains     map[string]string     `key:"domains" is:"host" doc:"DNS domains by name, for naming rules"`
	Naming      Naming                `key:"naming" doc:"How node names become host and BMC names"`
	Hosts       map[string]Role       `key:"hosts" doc:"Infrastructure hosts by role; the role local is this machine"`
	Networks    map[string]string     `key:"networks" is:"cidr" doc:"Networks by name, for tunnels"`
	Credentials map[string]Credential `key:"credentials" doc:"Accounts of BMCs and PDUs by name"`
	SSH         SSH                   `key:"ssh" doc:"How hosts are reached"`
	Fanout      Fanout                `key:"fanout" doc:"Limits of work over ssh"`
	Safety      Safety                `key:"safety" doc:"The rules of the gate that every change passes"`
	Tunnels     map[string]Tunnel     `key:"tunnels" doc:"sshuttle tunnels by name"`
	BMC         BMC                   `key:"bmc" doc:"Service processors and rack PDUs"`
	Services    Services              `key:"services" doc:"Infrastructure services"`
	Checks      map[string]NodeCheck  `key:"checks" doc:"The site's own checks of nodes by name, and settings of the built-in ones"`
	Facts       map[string]NodeFact   `key:"facts" doc:"The site's own facts of nodes by name"`
	MCP         MCP                   `key:"mcp" doc:"What an agent may do"`
	Team        Team                  `key:"team" doc:"What the administrators share"`
	Repair      Repair                `key:"repair" doc:"Which nodes provision repair may touch"`
}

// Naming turns a node's name into its host and BMC names.
type Naming struct {
	Rules     []NamingRule `key:"rules" doc:"The first rule that matches applies; with none the name stays as it is"`
	BMCPrefix string       `key:"bmcPrefix" doc:"What {bmcPrefix} stands for"`
}

// NamingRule holds templates with {name}, {bmcPrefix} and {domains.X}.
type NamingRule struct {
	Match NamingMatch `key:"match" doc:"Which nodes; all if left out"`
	FQDN  string      `key:"fqdn" doc:"Template of the host name, with {name} and {domains.X}"`
	BMC   string      `key:"bmc" doc:"Template of the BMC's name, with {bmcPrefix} too"`
}

// NamingMatch selects the nodes of a rule.
type NamingMatch struct {
	Prefixes []string `key:"prefixes" doc:"Names that start with one of these"`
	Pattern  string   `key:"pattern" is:"regexp" doc:"Names that this regular expression matches whole"`
}

// Role is an infrastructure host.
type Role struct {
	Host             string            `key:"host" is:"host" doc:"Host name or address"`
	User             string            `key:"user" is:"user" doc:"The account; the context's if left out"`
	Description      string            `key:"description" doc:"For people"`
	ForwardAgent     bool              `key:"forwardAgent" doc:"Forward the ssh agent"`
	ForwardX11       bool              `key:"forwardX11" doc:"Forward X11 at login"`
	ProxyJump        string            `key:"proxyJump" doc:"Jump hosts: roles or host names, with user@ if need be, separated by commas"`
	ControlMaster    bool              `key:"controlMaster" doc:"Keep OpenSSH's connection for ssh.controlPersist after a command"`
	LegacyAlgorithms bool              `key:"legacyAlgorithms" doc:"Also accept SHA-1 and CBC algorithms"`
	Options          map[string]string `key:"options" doc:"ssh_config settings for this host"`
	Sudo             bool              `key:"sudo" doc:"Run commands there through sudo"`
}

// Credential is an account and the source of its password.
type Credential struct {
	Username string   `key:"username" doc:"The account"`
	Password Password `key:"password" need:"yes" doc:"Where the password comes from: exactly one of these"`
}

// Password has exactly one field set.
type Password struct {
	FromEnv   string     `key:"fromEnv" doc:"An environment variable"`
	File      string     `key:"file" is:"path" doc:"A plain file"`
	AgeFile   string     `key:"ageFile" is:"path" doc:"A file encrypted with age"`
	SecretRef *SecretRef `key:"secretRef" doc:"A key of a Secret document"`
	Command   []string   `key:"command" is:"argv" doc:"A program, with its arguments, that prints it"`
	Prompt    bool       `key:"prompt" doc:"Ask at the terminal"`
}

// SecretRef names one value of a Secret document.
type SecretRef struct {
	Name string `key:"name" need:"yes" doc:"The Secret"`
	Key  string `key:"key" need:"yes" doc:"The key in its data or binaryData"`
}

// SSH holds the settings of both transports.
type SSH struct {
	Transport           string            `key:"transport" default:"auto" of:"auto native openssh" doc:"SSH inside the process, the ssh program, or whichever a host needs"`
	KnownHostsFile      string            `key:"knownHostsFile" is:"path" doc:"The only host keys to trust; the user's if left out"`
	Include             []string          `key:"include" is:"path" default:"~/.ssh/config /etc/ssh/ssh_config" doc:"ssh_config files, read after these settings"`
	NodeJump            string            `key:"nodeJump" is:"role" doc:"The role through which nodes are reached"`
	ConnectTimeout      time.Duration     `key:"connectTimeout" default:"10s" doc:"For one attempt to connect and log in"`
	ConnectionAttempts  int               `key:"connectionAttempts" default:"2" doc:"Attempts to connect, a second apart"`
	ServerAliveInterval time.Duration     `key:"serverAliveInterval" default:"15s" zero:"ok" doc:"Between keep-alives; 0s sends none"`
	ServerAliveCountMax int               `key:"serverAliveCountMax" default:"4" doc:"Unanswered keep-alives after which a host is silent"`
	ControlPersist      time.Duration     `key:"controlPersist" default:"5m" doc:"How long the connection of a role with controlMaster stays"`
	SendEnv             []string          `key:"sendEnv" is:"word" doc:"Variables to pass on; * and ? match"`
	Options             map[string]string `key:"options" doc:"ssh_config settings for every host"`
	Binary              string            `key:"binary" is:"program" default:"ssh" doc:"The ssh program"`
	SCPBinary           string            `key:"scpBinary" is:"program" default:"scp" doc:"Has no effect, since files go over SFTP on both transports"`
}

// Fanout bounds work over ssh.
type Fanout struct {
	Max            int           `key:"max" default:"16" doc:"Hosts at once"`
	LoginsAhead    int           `key:"loginsAhead" default:"128" zero:"ok" doc:"Further hosts that log in while they wait for their turn; 0 for none"`
	CommandTimeout time.Duration `key:"commandTimeout" default:"none" zero:"none" doc:"The time limit of exec on a node. It also bounds clusterctl's own reads (10m if none), and how long a copy may stall (5m if none)"`
}

// Safety configures the gate.
type Safety struct {
	ProtectedHosts []string      `key:"protectedHosts" is:"nodes" doc:"Node sets that are changed only with --force"`
	ConfirmAbove   int           `key:"confirmAbove" default:"8" zero:"ok" doc:"Above this many hosts their number must be typed"`
	SlurmAware     bool          `key:"slurmAware" default:"true" doc:"Ask Slurm for jobs before taking a node down"`
	PowerOnBatch   int           `key:"powerOnBatch" default:"8" doc:"Nodes powered on together"`
	PowerOnStagger time.Duration `key:"powerOnStagger" default:"5s" zero:"ok" doc:"Between those batches"`
}

// Tunnel is one sshuttle process.
type Tunnel struct {
	Remote      string   `key:"remote" need:"yes" doc:"The role or host at the far end"`
	User        string   `key:"user" is:"user" doc:"The account there; the role's if left out"`
	Subnets     []string `key:"subnets" doc:"Network names or CIDRs to carry"`
	Excludes    []string `key:"excludes" doc:"What not to carry; may use {workstation.host} and {workstation.addresses.X}"`
	DNS         bool     `key:"dns" doc:"Carry DNS queries too"`
	Method      string   `key:"method" is:"word" doc:"sshuttle's firewall method"`
	Options     []string `key:"options" doc:"Further arguments of sshuttle"`
	Description string   `key:"description" doc:"For people"`
}

// MCP bounds what an agent may plan.
type MCP struct {
	Allow []string `key:"allow" of:"drain resume power power-on power-off power-soft power-cycle power-reset boot boot-pxe boot-http boot-disk boot-cd boot-usb boot-bios boot-unset identify identify-on identify-off reboot repair" doc:"What an agent may plan beyond drain and resume"`
}
