package config

import "time"

// Services are the site's infrastructure.
type Services struct {
	DHCP      DHCP      `key:"dhcp" doc:"The DHCP server"`
	PXE       PXE       `key:"pxesrv" doc:"The network boot service"`
	TFTP      TFTP      `key:"tftp" doc:"The TFTP server"`
	Boot      Boot      `key:"boot" doc:"The site's own provisioner, which then arms nodes in place of pxesrv and tftp"`
	Fabric    Fabric    `key:"fabric" doc:"A host on the InfiniBand fabric"`
	HTTP      Service   `key:"http" doc:"The web server; only doctor looks at it"`
	Cinc      Cinc      `key:"cinc" doc:"Configuration management on the nodes"`
	Configure Configure `key:"configure" doc:"Configuration management from another host, after a reinstall"`
	DNS       DNS       `key:"dns" doc:"Name look-ups"`
}

// Service is one that has no settings but its host.
type Service struct {
	Role string `key:"role" is:"role" doc:"Its host"`
}

// Fabric locates the port from which the InfiniBand fabric is read.
type Fabric struct {
	Role    string `key:"role" is:"role" doc:"Its host"`
	Adapter string `key:"adapter" is:"word" doc:"The host's adapter on the fabric, such as mlx5_1; the first with an active port if left out"`
	Port    int    `key:"port" doc:"That adapter's port, from 1; the first active one if left out"`
}

// DHCP locates the DHCP server.
type DHCP struct {
	Role       string        `key:"role" is:"role" doc:"Its host"`
	ConfigPath string        `key:"configPath" is:"remotePath" default:"/etc/dhcp/dhcpd.conf" doc:"Its configuration"`
	LogPath    string        `key:"logPath" is:"remotePath" doc:"Its log"`
	Interface  string        `key:"interface" is:"word" doc:"Where to capture"`
	CacheTTL   time.Duration `key:"cacheTtl" zero:"ok" doc:"How long its configuration is kept here"`
}

// PXE locates the network boot service.
type PXE struct {
	Role         string `key:"role" is:"role" doc:"Its host"`
	Root         string `key:"root" is:"remotePath" default:"/srv/pxesrv" doc:"Where the nodes' links are"`
	BootPath     string `key:"bootPath" is:"remotePath" doc:"Where the boot files are"`
	RepoPath     string `key:"repoPath" is:"remotePath" doc:"The git checkout of the boot files"`
	LogPath      string `key:"logPath" is:"remotePath" doc:"Its log"`
	StaticSuffix string `key:"staticSuffix" is:"word" doc:"Marks a link that stays"`
}

// TFTP locates the TFTP server.
type TFTP struct {
	Role     string `key:"role" is:"role" doc:"Its host"`
	Root     string `key:"root" is:"remotePath" default:"/srv/tftp" doc:"What it serves"`
	GrubPath string `key:"grubPath" is:"remotePath" default:"/srv/tftp/grub" doc:"Where GRUB looks"`
	LogPath  string `key:"logPath" is:"remotePath" default:"/var/log/syslog" doc:"Its log"`
}

// Cinc says how nodes are configured.
type Cinc struct {
	Binary         string       `key:"binary" doc:"The client on the nodes"`
	SoloConfigPath string       `key:"soloConfigPath" is:"remotePath" doc:"Its configuration there"`
	Secrets        []NodeSecret `key:"secrets" doc:"Files that the nodes get"`
}

// NodeSecret is a file for the nodes, from either Source or SecretRef.
type NodeSecret struct {
	Source    string     `key:"source" is:"path" doc:"An age file; {name} stands for the node"`
	SecretRef *SecretRef `key:"secretRef" doc:"A key of a Secret document"`
	Target    string     `key:"target" is:"remotePath" need:"yes" doc:"The path on the node"`
	Mode      string     `key:"mode" is:"mode" doc:"In octal"`
	Owner     string     `key:"owner" is:"user" doc:"The file's owner"`
	Group     string     `key:"group" is:"user" doc:"The file's group"`
	Nodes     string     `key:"nodes" is:"nodes" doc:"Only these nodes"`
}

// DNS says how names are looked up.
type DNS struct {
	Server        string        `key:"server" is:"endpoint" doc:"The server; that of resolv.conf if left out"`
	Timeout       time.Duration `key:"timeout" default:"5s" doc:"For one query"`
	Aliases       []string      `key:"aliases" doc:"Names that dns aliases follows"`
	MaxConcurrent int           `key:"maxConcurrent" default:"16" doc:"Queries at once"`
}
