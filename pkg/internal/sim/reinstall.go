package sim

import (
	"crypto/rand"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// Reinstall gives a host that is off a new key, and removes the files that clients
// have added. Its next start takes as long as a reboot.
func (h *Host) Reinstall() {
	image := h.freshFiles().As(vfs.Root)
	for _, change := range slices.Backward(h.site.Changes()) {
		if change.Host != h.Name || change.Kind != string(vfs.Wrote) {
			continue
		}
		if _, err := image.Lstat(change.Object); err != nil {
			_ = h.Files().Remove(change.Object) // it may be gone already
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.key = h.signHostKey(newHostKey())
	h.reinstalled = true
}

// signHostKey returns the key with a certificate of the site's authority, or unchanged if there is no
// authority.
func (h *Host) signHostKey(key ssh.Signer) ssh.Signer {
	if h.site.Authority == nil {
		return key
	}
	certificate := &ssh.Certificate{
		Key:             key.PublicKey(),
		CertType:        ssh.HostCert,
		ValidPrincipals: []string{h.FQDN()},
		ValidBefore:     ssh.CertTimeInfinity,
	}
	_ = certificate.SignCert(rand.Reader, h.site.Authority) // Ed25519 does not fail
	signer, _ := ssh.NewCertSigner(certificate, key)        // fails only for another key's certificate
	return signer
}
