package knownhosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// Trust is what the files say about one host.
type Trust struct {
	Entries   []Entry
	principal string
}

// TrustOf gathers the entries for a route. Like OpenSSH, it takes those for the
// bare name when a host on another port has none of its own.
func (c *Cache) TrustOf(rt *route.Route) (Trust, error) {
	t := Trust{principal: cmp.Or(rt.KeyAlias(), strings.ToLower(rt.Host))}
	for _, name := range slices.Compact([]string{strings.ToLower(rt.KeyName()), t.principal}) {
		for _, path := range rt.KnownHostsFiles() {
			f, err := c.Load(path)
			if err != nil {
				return t, err
			}
			t.Entries = append(t.Entries, f.Find(name)...)
		}
		if slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Plain }) {
			break
		}
	}
	return t, nil
}

// ListsHost reports whether the files have a key or an authority for the host.
func (t Trust) ListsHost() bool {
	return slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker != Revoked })
}

// Prefer orders host key algorithms so that the server shows a key that can be
// judged. With only its Ed25519 key on file, its ECDSA key would seem a change.
func (t Trust) Prefer(algorithms []string) []string {
	rank := func(algorithm string) int {
		certificate := strings.Contains(algorithm, "-cert-")
		if strings.HasPrefix(algorithm, "rsa-") {
			algorithm = ssh.KeyAlgoRSA
		}
		switch {
		case certificate && slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Authority }):
			return 0
		case certificate:
			return 3
		case slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Plain && e.Type == algorithm }):
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return rank(a) - rank(b) })
}

// Check returns nil for a key that is trusted. Otherwise the error is, or wraps,
// one of [route.ErrKeyUnknown], [route.ErrKeyChanged] and [route.ErrKeyRevoked].
func (t Trust) Check(key ssh.PublicKey) error {
	certificate, isCertificate := key.(*ssh.Certificate)
	if isCertificate {
		if has(t.Entries, Revoked, key) || has(t.Entries, Revoked, certificate.SignatureKey) {
			return route.ErrKeyRevoked
		}
		key = certificate.Key
	}
	if has(t.Entries, Revoked, key) {
		return route.ErrKeyRevoked
	}
	var flaw error
	if isCertificate && certificate.CertType == ssh.HostCert && has(t.Entries, Authority, certificate.SignatureKey) {
		principal := t.principal
		if i := slices.IndexFunc(certificate.ValidPrincipals, func(p string) bool {
			return route.Matches([]string{p}, principal)
		}); i >= 0 {
			principal = certificate.ValidPrincipals[i]
		}
		flaw = new(ssh.CertChecker).CheckCert(principal, certificate)
		if flaw == nil {
			return nil
		}
	}
	switch {
	case has(t.Entries, Plain, key):
		return nil
	case flaw != nil:
		return fmt.Errorf("its certificate is not valid (%s), and %w", strings.TrimPrefix(flaw.Error(), "ssh: "), route.ErrKeyUnknown)
	case slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Plain }):
		return route.ErrKeyChanged
	}
	return route.ErrKeyUnknown
}
