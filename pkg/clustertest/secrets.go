package clustertest

import (
	"bytes"
	"errors"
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

func simulateSecrets(site *sim.Site) error {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	var sealed bytes.Buffer
	plain, err := age.Encrypt(&sealed, identity.Recipient())
	if err != nil {
		return err
	}
	_, err = io.WriteString(plain, SecretContent)
	if err := errors.Join(err, plain.Close()); err != nil {
		return err
	}
	key := filepath.Join(site.Dir, "age-key")
	source := filepath.Join(site.Dir, "netrc.age")
	site.Spec.Set("services.cinc.secrets", []sim.Keys{{"source": source, "target": SecretTarget, "owner": sim.Operator.Name}})
	site.ClusterSpec.Set("overrides.workstation.identities", []string{key})
	return errors.Join(os.WriteFile(key, []byte(identity.String()+"\n"), 0o600), os.WriteFile(source, sealed.Bytes(), 0o600))
}
