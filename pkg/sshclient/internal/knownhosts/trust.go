package knownhosts

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// Trust is what the files say about one host.
type Trust struct {
	entries   []Entry
	principal string // the name that a certificate must be for
}

// TrustOf gathers the entries for a route. Like OpenSSH, it takes the entries for the
// bare name when a host on another port has no key of its own.
func (c *Cache) TrustOf(rt *route.Route) (Trust, error) {
	t := Trust{principal: cmp.Or(rt.KeyAlias(), strings.ToLower(rt.Host))}
	names := slices.Compact([]string{strings.ToLower(rt.KeyName()), t.principal})
	for _, name := range names {
		for _, path := range rt.KnownHostsFiles() {
			f, err := c.Load(path)
			if err != nil {
				return t, err
			}
			t.entries = append(t.entries, f.Find(name)...)
		}
		if t.HasAnyKey() {
			break
		}
	}
	return t, nil
}

// ListsHost reports whether the files have a key or an authority for the host.
func (t Trust) ListsHost() bool { return t.HasAnyKey() || t.hasMarker(Authority) }

// HasAnyKey reports whether the files have a plain key for the host.
func (t Trust) HasAnyKey() bool { return t.hasMarker(Plain) }

// HasKey reports whether the files have this plain key, in wire format, for the host.
func (t Trust) HasKey(wire []byte) bool { return t.has(Plain, wire) }

// HasKeyOfType reports whether the files have a plain key of this type for the host.
func (t Trust) HasKeyOfType(keyType string) bool {
	return slices.ContainsFunc(t.entries, func(e Entry) bool { return e.Marker == Plain && e.Type == keyType })
}

func (t Trust) hasMarker(marker Marker) bool {
	return slices.ContainsFunc(t.entries, func(e Entry) bool { return e.Marker == marker })
}

func (t Trust) has(marker Marker, wire []byte) bool {
	return slices.ContainsFunc(t.entries, func(e Entry) bool { return e.Marker == marker && bytes.Equal(e.Key, wire) })
}

// Prefer orders host key algorithms so that the server shows a key that can be
// judged. If only a host's Ed25519 key is on file, its ECDSA key would seem a change.
func (t Trust) Prefer(algorithms []string) []string {
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return t.rank(a) - t.rank(b) })
}

// rank is lowest for the host key algorithms that are best asked for.
func (t Trust) rank(algorithm string) int {
	const (
		certificateWithAuthority = iota
		keyOnFile
		otherKey
		otherCertificate
	)
	if strings.Contains(algorithm, "-cert-") {
		if t.hasMarker(Authority) {
			return certificateWithAuthority
		}
		return otherCertificate
	}
	keyType := algorithm
	if strings.HasPrefix(algorithm, "rsa-") {
		keyType = ssh.KeyAlgoRSA
	}
	if t.HasKeyOfType(keyType) {
		return keyOnFile
	}
	return otherKey
}

// Check returns nil for a key that is trusted. Otherwise the error is, or wraps,
// one of [route.ErrKeyUnknown], [route.ErrKeyChanged] and [route.ErrKeyRevoked].
func (t Trust) Check(key ssh.PublicKey) error {
	wire := key.Marshal()
	if t.has(Revoked, wire) {
		return route.ErrKeyRevoked
	}
	if certificate, ok := key.(*ssh.Certificate); ok {
		return t.checkCertificate(certificate)
	}
	switch {
	case t.HasKey(wire):
		return nil
	case t.HasAnyKey():
		return route.ErrKeyChanged
	}
	return route.ErrKeyUnknown
}

// checkCertificate trusts a valid certificate of an authority on file. Any other
// certificate is judged by the plain key that it holds.
func (t Trust) checkCertificate(certificate *ssh.Certificate) error {
	authority := certificate.SignatureKey.Marshal()
	plain := certificate.Key.Marshal()
	if t.has(Revoked, authority) || t.has(Revoked, plain) {
		return route.ErrKeyRevoked
	}
	if certificate.CertType != ssh.HostCert || !t.has(Authority, authority) {
		return t.Check(certificate.Key)
	}
	var checker ssh.CertChecker
	err := checker.CheckCert(t.principalIn(certificate), certificate)
	if err == nil || t.HasKey(plain) {
		return nil
	}
	reason := strings.TrimPrefix(err.Error(), "ssh: ")
	return fmt.Errorf("its certificate is not valid (%s), and %w", reason, route.ErrKeyUnknown)
}

// principalIn returns the certificate's principal that matches the host, or else the
// host's name. The library compares principals exactly, where OpenSSH takes patterns.
func (t Trust) principalIn(certificate *ssh.Certificate) string {
	for _, principal := range certificate.ValidPrincipals {
		if route.Matches([]string{principal}, t.principal) {
			return principal
		}
	}
	return t.principal
}
