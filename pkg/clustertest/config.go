package clustertest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"
	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

const (
	apiVersion     = "clusterctl/v1alpha1"
	keyFile        = "id_ed25519"
	knownHostsFile = "known_hosts"
)

func (c *Cluster) file(name string) string { return filepath.Join(c.ConfigDir(), name) }

// writeFiles fills the configuration directory.
func (c *Cluster) writeFiles(key ed25519.PrivateKey) error {
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return err
	}
	refusingPort, err := c.site.RefusingPort()
	if err != nil {
		return err
	}
	documents, err := c.documents()
	if err != nil {
		return err
	}
	inventory, err := c.inventory()
	if err != nil {
		return err
	}
	if err := os.Mkdir(c.ConfigDir(), 0o700); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(c.file(keyFile), pem.EncodeToMemory(block), 0o600),
		os.WriteFile(c.file(knownHostsFile), c.knownHosts(), 0o600),
		os.WriteFile(c.SSHConfig(), c.sshConfig(refusingPort), 0o600),
		os.WriteFile(c.file("site.yaml"), documents, 0o600),
		os.WriteFile(c.file("inventory.yaml"), inventory, 0o600),
	)
}

// documents returns the Config, Site and Cluster documents as YAML.
func (c *Cluster) documents() ([]byte, error) {
	c.site.Spec.Set("ssh.transport", "native")
	c.site.Spec.Set("ssh.include", []string{c.SSHConfig()})
	c.site.Spec.Set("ssh.knownHostsFile", c.file(knownHostsFile))
	metadata := sim.Keys{"name": siteName}
	contexts := []sim.Keys{{"name": siteName, "cluster": siteName, "user": sim.Operator.Name}}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for _, document := range []sim.Keys{
		{"kind": "Config", "currentContext": siteName, "contexts": contexts},
		{"kind": "Site", "metadata": metadata, "spec": c.site.Spec},
		{"kind": "Cluster", "metadata": metadata, "spec": c.site.ClusterSpec},
	} {
		document["apiVersion"] = apiVersion
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// inventory returns the NodeInventory document. Each entry is JSON, which is valid YAML and far
// quicker to make.
func (c *Cluster) inventory() ([]byte, error) {
	const head = "apiVersion: %s\nkind: NodeInventory\nmetadata:\n  name: %s\nspec:\n  nodes:\n"
	out := fmt.Appendf(nil, head, apiVersion, siteName)
	for _, host := range c.site.Hosts {
		if host.Inventory == nil {
			continue
		}
		keys := maps.Clone(host.Inventory) // simulators that already run read it
		keys["nodes"] = host.Name
		entry, err := json.Marshal(keys)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, "  - %s\n", entry)
	}
	return out, nil
}

func (c *Cluster) knownHosts() []byte {
	var out []byte
	for _, host := range c.site.Hosts {
		out = fmt.Appendf(out, "%s,%s %s", host.FQDN(), host.Name, ssh.MarshalAuthorizedKey(host.PublicKey()))
	}
	if c.site.Authority != nil {
		out = fmt.Appendf(out, "@cert-authority * %s", ssh.MarshalAuthorizedKey(c.site.Authority.PublicKey()))
	}
	return out
}

// sshConfig returns an ssh configuration that maps every name to loopback or to the gateway,
// so that no name is looked up. An unknown name gets refusingPort.
func (c *Cluster) sshConfig(refusingPort int) []byte {
	const hostBlock = "Host %s %s\n  HostName %s\n  Port %d\n  HostKeyAlias %[2]s\n"
	var out []byte
	for _, host := range c.site.Hosts {
		if !host.BehindGateway {
			out = fmt.Appendf(out, hostBlock, host.Name, host.FQDN(), sim.Loopback, host.Port())
		}
	}
	if c.site.Host(gatewayName) != nil {
		out = fmt.Appendf(out, "Host %s*\n  HostName %%h\n  Port 22\n  ProxyJump %s\n", nodePrefix, gatewayName)
	}
	return fmt.Appendf(out, `Host *
  HostName %s
  Port %d
  User %s
  IdentityFile "%s"
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile "%s"
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
`, sim.Loopback, refusingPort, sim.Operator.Name, c.file(keyFile), c.file(knownHostsFile))
}
