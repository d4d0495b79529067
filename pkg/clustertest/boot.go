package clustertest

import (
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

const (
	pxeRoot      = "/srv/pxesrv"
	bootFiles    = pxeRoot + "/boot"
	pxeLog       = "/var/log/pxesrv.log"
	staticSuffix = ".static"
	soloConfig   = "/etc/cinc/solo.rb"
	grubDir      = "/srv/tftp/grub"
	tftpLog      = "/var/log/tftpd.log"
)

// simulateBoot makes mgmt01 the network boot and TFTP server, and gives the nodes cinc-solo.
func simulateBoot(site *sim.Site) error {
	server := site.Host(mgmtName)
	addBootFiles(server.Files())
	server.Install("git", git)
	for _, node := range nodesWithHardware(site) {
		node.Install("cinc-solo", func(p *shell.Process) int { return cincSolo(node, p) })
		configureCinc(node)
	}

	site.Spec.Set("services.pxesrv", sim.Keys{
		"role":         "mgmt",
		"bootPath":     bootFiles,
		"repoPath":     bootFiles,
		"logPath":      pxeLog,
		"staticSuffix": staticSuffix,
	})
	site.Spec.Set("services.tftp", sim.Keys{"role": "mgmt", "logPath": tftpLog})
	site.Spec.Set("services.cinc.binary", "cinc-solo")
	site.ClusterSpec.Set("bootPaths", []sim.Keys{{"nodes": "@compute", "path": bootFiles + "/compute.ipxe"}})

	prefix := time.Now().Add(-time.Hour).UTC().Format(time.Stamp) + " " + mgmtName
	request := prefix + " in.tftpd[812]: RRQ from 192.0.2.11 filename /grub/grub.cfg-C000020B\n"
	server.Files().Plant(tftpLog, vfs.Text(0o644, request))
	return Host{server}.WriteFile(pxeLog, []byte(prefix+" pxesrv: serving "+pxeRoot+"\n"))
}

// addBootFiles adds an iPXE script and a GRUB file for each of the demo's images.
func addBootFiles(files vfs.View) {
	for _, dir := range []string{pxeRoot, bootFiles, grubDir} {
		files.Plant(dir, vfs.Seed{Mode: fs.ModeDir | 0o755, Owner: sim.Operator})
	}
	for _, image := range []string{"compute", "rescue"} {
		ipxe := fmt.Sprintf("#!ipxe\nkernel %[1]s/vmlinuz\ninitrd %[1]s/initrd\nboot\n", image)
		grub := fmt.Sprintf("linux /%[1]s/vmlinuz\ninitrd /%[1]s/initrd\nboot\n", image)
		files.Plant(bootFiles+"/"+image+".ipxe", vfs.Text(0o644, ipxe))
		files.Plant(grubDir+"/"+image+".cfg", vfs.Text(0o644, grub))
	}
}

// configureCinc writes the configuration of cinc-solo, as the installer of a real node does.
func configureCinc(node *sim.Host) {
	node.Files().Plant(soloConfig, vfs.Text(0o644, "recipe_url 'https://cinc."+sim.Domain+"/cookbooks.tgz'\n"))
}

// bootFromNetwork reinstalls the node if the boot server has a link for it. A link for one boot is
// preferred to a persistent link, and is removed when it is served.
func bootFromNetwork(site *sim.Site, node *sim.Host) {
	files := site.Host(mgmtName).Files()
	address := node.Inventory["address"]
	log := func(text string) {
		if file, err := files.OpenFile(pxeLog, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			fmt.Fprintf(file, "%s %s pxesrv: %s %s\n", time.Now().UTC().Format(time.Stamp), mgmtName, address, text)
		}
	}
	for _, suffix := range []string{"", staticSuffix} {
		link := fmt.Sprintf("%s/%s%s", pxeRoot, address, suffix)
		file, err := files.Stat(link)
		if err != nil {
			continue
		}
		if suffix == "" {
			_ = files.Remove(link) // a client may have been quicker
		}
		log("was served " + file.Path)
		node.Reinstall()
		configureCinc(node)
		node.Record(string(Reinstalled), file.Path)
		return
	}
	log("has no link")
}

// git simulates "git pull" in the directory of the boot files.
func git(p *shell.Process) int {
	flags, ok := p.Flags("C= ff-only", 1, 1)
	switch {
	case !ok:
		return shell.StatusUsage
	case flags.Operands[0] != "pull" || flags.Value("C", p.Files.Dir) != bootFiles:
		return p.Failf("only pull in %s is simulated", bootFiles)
	}
	return p.Printf("Already up to date.\n")
}

// cincSolo records a run of cinc-solo, and changes nothing else.
func cincSolo(node *sim.Host, p *shell.Process) int {
	flags, ok := p.Flags("c,config= recipe-url= o,override-runlist=", 0, 0)
	if !ok {
		return shell.StatusUsage
	}
	if _, err := p.Open(flags.Value("c", soloConfig)); err != nil && flags.Value("recipe-url", "") == "" {
		return p.Fail(err)
	}
	node.Record(string(CincRan), flags.Value("o", ""))
	return p.Printf("Converging 0 resources\nThe simulated run is finished.\n")
}
