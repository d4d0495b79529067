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

func (c *Cluster) writeFiles(key ed25519.PrivateKey) error {
	block, keyErr := ssh.MarshalPrivateKey(key, "")
	refusingPort, portErr := c.site.RefusingPort()
	documents, documentsErr := c.documents()
	inventory, inventoryErr := c.inventory()
	if err := errors.Join(keyErr, portErr, documentsErr, inventoryErr, os.Mkdir(c.ConfigDir(), 0o700)); err != nil {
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

func (c *Cluster) documents() ([]byte, error) {
	c.site.Spec.Set("ssh.transport", "native")
	c.site.Spec.Set("ssh.include", []string{c.SSHConfig()})
	c.site.Spec.Set("ssh.knownHostsFile", c.file(knownHostsFile))
	metadata := sim.Keys{"name": siteName}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for _, document := range []sim.Keys{
		{"kind": "Config", "currentContext": siteName, "contexts": []sim.Keys{{"name": siteName, "cluster": siteName, "user": sim.Operator.Name}}},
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

// inventory writes each entry as JSON, which is YAML too and far quicker to make.
func (c *Cluster) inventory() ([]byte, error) {
	out := fmt.Appendf(nil, "apiVersion: %s\nkind: NodeInventory\nmetadata:\n  name: %s\nspec:\n  nodes:\n", apiVersion, siteName)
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

func (c *Cluster) knownHosts() (out []byte) {
	for _, host := range c.site.Hosts {
		out = fmt.Appendf(out, "%s,%s %s", host.FQDN(), host.Name, ssh.MarshalAuthorizedKey(host.PublicKey()))
	}
	if c.site.Authority != nil {
		out = fmt.Appendf(out, "@cert-authority * %s", ssh.MarshalAuthorizedKey(c.site.Authority.PublicKey()))
	}
	return out
}

// sshConfig leads every name to loopback or to the gateway, so none is looked up.
func (c *Cluster) sshConfig(refusingPort int) (out []byte) {
	for _, host := range c.site.Hosts {
		if !host.BehindGateway {
			out = fmt.Appendf(out, "Host %s %s\n  HostName %s\n  Port %d\n  HostKeyAlias %[2]s\n", host.Name, host.FQDN(), sim.Loopback, host.Port())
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
