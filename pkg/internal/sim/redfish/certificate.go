package redfish

import (
	"crypto"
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

// sharedCertificate is the first certificate of most BMCs. Sharing it keeps a thousand BMCs cheap.
var sharedCertificate = sync.OnceValue(newECDSACertificate)

func newECDSACertificate() tls.Certificate {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // rand.Reader never fails.
	return selfSigned(key)
}

func newRSACertificate() tls.Certificate {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // rand.Reader never fails.
	return selfSigned(key)
}

func selfSigned(key crypto.Signer) tls.Certificate {
	template := &x509.Certificate{
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "simulated BMC"
	der, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key) // The template is valid.
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func (b *BMC) currentCertificate() tls.Certificate {
	b.mu.Lock()
	certificate := b.certificate
	b.mu.Unlock()
	return certificate()
}

// Certificate returns the self-signed certificate as PEM.
func (b *BMC) Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.currentCertificate().Certificate[0]})
}

// ChangeCertificate gives new connections another certificate.
func (b *BMC) ChangeCertificate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.has(RSAKeyExchange) {
		b.certificate = sync.OnceValue(newRSACertificate)
	} else {
		b.certificate = sync.OnceValue(newECDSACertificate)
	}
}
