package sshclient

import (
	"context"
	"encoding/base64"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A HostKey is a host's public key.
type HostKey struct {
	Type        string // such as ssh-ed25519
	Fingerprint string // SHA256:..., as ssh-keygen -l prints it
	Base64      string // as in a known hosts file

	shown ssh.PublicKey  // what the host showed: this key, or a certificate that holds it
	line  knownhosts.Key // how the key is written in a file
}

// hostKeyOf returns the key that a host showed, by itself or in a certificate.
func hostKeyOf(shown ssh.PublicKey) HostKey {
	key := shown
	if certificate, ok := shown.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	line := knownhosts.Key{Type: key.Type(), Wire: key.Marshal()}
	return HostKey{
		Type:        line.Type,
		Fingerprint: ssh.FingerprintSHA256(key),
		Base64:      base64.StdEncoding.EncodeToString(line.Wire),
		shown:       shown,
		line:        line,
	}
}

// hostKeyOnLine returns the key of a line in a known hosts file.
func hostKeyOnLine(line knownhosts.Key) HostKey {
	parsed, _ := ssh.ParsePublicKey(line.Wire) // otherwise the line would be a damaged one
	key := hostKeyOf(parsed)
	key.line = line
	return key
}

// HostKeys are the keys of one host. Only a [Client] makes them.
type HostKeys struct {
	// Name is the host's name in a known hosts file: host, [host]:port or its HostKeyAlias.
	Name string
	Keys []HostKey

	route *route.Route
}

// ScanKeys reads a host's keys of all types from the handshake. It logs in to jump
// hosts, whose keys must be known, but not to the target.
func (c *Client) ScanKeys(ctx context.Context, t transport.Target) (HostKeys, error) {
	rt, proxy, err := c.keyRoute(ctx, t)
	if err != nil {
		return HostKeys{}, err
	}
	if err := rt.Refusal(); err != nil {
		return HostKeys{}, err
	}
	shown, err := c.scan(ctx, rt, proxy)
	keys := HostKeys{Name: rt.KeyName(), route: rt}
	for _, key := range shown {
		keys.Keys = append(keys.Keys, hostKeyOf(key))
	}
	c.expectKeys(keys)
	return keys, err
}

// expectKeys tells the known hosts files which keys a host has shown. That makes it
// cheap to find many scanned hosts in a large hashed file.
func (c *Client) expectKeys(keys HostKeys) {
	for _, path := range keys.route.KnownHostsFiles() {
		file, err := c.native.KnownHosts.Load(path)
		if err != nil {
			continue // whoever needs the file gets the error
		}
		for _, key := range keys.Keys {
			file.Expect(keys.Name, key.line.Wire)
		}
	}
}

// Lines returns the keys as lines of a known hosts file, for [Client.ParseKeys].
func (k HostKeys) Lines() []string {
	lines := make([]string, len(k.Keys))
	for i, key := range k.Keys {
		lines[i] = key.line.Line(k.Name)
	}
	return lines
}

// ParseKeys makes a host's keys from [HostKeys.Lines], so that [Client.RecordKeys] can put
// back what another process forgot. A line may also be just [HostKey.Type], a space and
// [HostKey.Base64].
func (c *Client) ParseKeys(ctx context.Context, t transport.Target, lines ...string) (HostKeys, error) {
	rt, _, err := c.keyRoute(ctx, t)
	if err != nil {
		return HostKeys{}, err
	}
	keys := HostKeys{Name: rt.KeyName(), route: rt}
	for _, line := range lines {
		// An authorized key has its options where a known hosts line has its hosts.
		key, comment, hosts, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return HostKeys{}, fault.Errorf(fault.Usage, "%q is not a host key of %s", line, keys.Name)
		}
		parsed := hostKeyOf(key)
		parsed.line.Comment = comment
		parsed.line.Hashed = strings.HasPrefix(line, "|")
		parsed.line.Short = len(hosts) > 1
		keys.Keys = append(keys.Keys, parsed)
	}
	return keys, nil
}
