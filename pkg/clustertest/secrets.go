package clustertest

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

// The secret that every node is to get, and where. Its source is an age file.
const (
	SecretContent = "machine registry.demo.test login demo password simulated\n"
	SecretTarget  = "/home/demo/.netrc"
)

// simulateSecrets writes an age key and a file encrypted to it, and configures that
// file as the secret that every node is to get.
func simulateSecrets(site *sim.Site) error {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	encrypted, err := encrypt(SecretContent, identity.Recipient())
	if err != nil {
		return err
	}
	keyPath := filepath.Join(site.Dir, "age-key")
	sourcePath := filepath.Join(site.Dir, "netrc.age")
	secret := sim.Keys{"source": sourcePath, "target": SecretTarget, "owner": sim.Operator.Name}
	site.Spec.Set("services.cinc.secrets", []sim.Keys{secret})
	site.ClusterSpec.Set("overrides.workstation.identities", []string{keyPath})
	if err := os.WriteFile(keyPath, []byte(identity.String()+"\n"), 0o600); err != nil {
		return err
	}
	return os.WriteFile(sourcePath, encrypted, 0o600)
}

func encrypt(text string, recipient age.Recipient) ([]byte, error) {
	var encrypted bytes.Buffer
	writer, err := age.Encrypt(&encrypted, recipient)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(writer, text); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return encrypted.Bytes(), nil
}
