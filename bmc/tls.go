package bmc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// readRoots returns the certificates in a CA file, or nil if no file is named.
func readRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "the BMCs' CA file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte(byteOrderMark))) {
		return nil, fault.Errorf(fault.Usage, "the BMCs' CA file %s holds no certificate in PEM form", file)
	}
	return roots, nil
}

// tlsConfig verifies the BMC by the client's roots, or else by its pin.
func (b *BMC) tlsConfig(ctx context.Context) *tls.Config {
	config := &tls.Config{
		ServerName: b.host,
		RootCAs:    b.client.roots,
		MinVersion: cmp.Or(b.endpoint.MinTLSVersion, tls.VersionTLS12),
		// The list leaves out the post-quantum key share, which is too large for old firmware.
		CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521},
	}
	if b.endpoint.LegacyCiphers {
		config.CipherSuites = suitesWithRSAKeyExchange()
	}
	if config.RootCAs == nil {
		config.InsecureSkipVerify = true // the pin takes the place of a chain
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return b.checkPin(ctx, fingerprint(state.PeerCertificates[0]))
		}
	}
	return config
}

// suitesWithRSAKeyExchange returns the secure cipher suites, and those with RSA key exchange and AES.
func suitesWithRSAKeyExchange() []uint16 {
	var ids []uint16
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if !suite.Insecure || strings.HasPrefix(suite.Name, "TLS_RSA_WITH_AES") {
			ids = append(ids, suite.ID)
		}
	}
	return ids
}

// fingerprint writes a certificate's checksum as browsers and "openssl x509 -fingerprint" show it.
func fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return "SHA256:" + strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":")
}
