package redfish

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// All BMCs start with one certificate, which keeps a thousand of them cheap.
var usualCertificate = sync.OnceValue(func() tls.Certificate { return newCertificate(false) })

func newCertificate(withRSA bool) tls.Certificate {
	// Nothing here fails with the default source of randomness.
	var key, public any
	if withRSA {
		k, _ := rsa.GenerateKey(rand.Reader, 2048)
		key = k
		public = k.Public()
	} else {
		k, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		key = k
		public = k.Public()
	}
	template := &x509.Certificate{
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "simulated BMC"
	der, _ := x509.CreateCertificate(rand.Reader, template, template, public, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func (b *BMC) current() tls.Certificate {
	b.mu.Lock()
	certificate := b.certificate
	b.mu.Unlock()
	return certificate()
}

// Certificate returns the self-signed certificate as PEM.
func (b *BMC) Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.current().Certificate[0]})
}

// ChangeCertificate gives new connections another certificate.
func (b *BMC) ChangeCertificate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.certificate = sync.OnceValue(func() tls.Certificate { return newCertificate(b.has(RSAKeyExchange)) })
}
