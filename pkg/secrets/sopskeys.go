package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// sopsKeys are the identities that fit one document, as sops takes them: any number
// of age keys in a variable, and the path of one ssh key.
type sopsKeys struct {
	recipients []string // of the document
	age        []Value
	ssh        string   // a path
	asks       bool     // sops will ask for the ssh key's passphrase
	unusable   []string // says why some identities cannot be used
}

func (s *sopsKeys) found() bool { return len(s.age) > 0 || s.ssh != "" }

// keysFor picks the identities that fit the recipients. It turns to those that have a
// passphrase only if no other fits, and then only until one does.
func (k *Keyring) keysFor(ctx context.Context, recipients []string) (*sopsKeys, error) {
	keys := &sopsKeys{recipients: recipients}
	if len(recipients) == 0 {
		return keys, nil
	}
	var locked []string
	for _, path := range k.Identities {
		isLocked, err := k.addIfOpen(ctx, keys, path)
		if err := keys.noteUnusable(path, err); err != nil {
			return nil, err
		}
		if isLocked {
			locked = append(locked, path)
		}
	}
	for _, path := range locked {
		if keys.found() {
			break
		}
		if err := keys.noteUnusable(path, k.addLocked(ctx, keys, path)); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// noteUnusable keeps the reason why an identity cannot be used, if there is one. It
// returns only an interrupt, which ends the search for keys.
func (s *sopsKeys) noteUnusable(path string, err error) error {
	if fault.Of(err) == fault.Interrupted {
		return err
	}
	if err != nil {
		s.unusable = append(s.unusable, fmt.Sprintf("%s is not usable: %v", path, err))
	}
	return nil
}

// addIfOpen adds the fitting keys of an identity that has no passphrase. It reports
// true for an identity that has a passphrase and may fit.
func (k *Keyring) addIfOpen(ctx context.Context, keys *sopsKeys, path string) (bool, error) {
	content, err := k.readKey(ctx, path)
	if err != nil {
		return false, err
	}
	if isAge(content) {
		return true, nil
	}
	if !strings.Contains(content, "-----BEGIN") {
		return false, keys.addAge(content)
	}
	public, locked, err := k.publicSSHKey(ctx, path, normalizeLines(content))
	if err != nil {
		return false, err
	}
	if keys.ssh != "" || !keys.fitsSSH(public) {
		return false, nil
	}
	if !locked {
		keys.ssh = path
	}
	return locked, nil
}

// addLocked adds an identity for which addIfOpen reported true. It unlocks a file of age
// keys itself, and leaves the passphrase of an ssh key to sops.
func (k *Keyring) addLocked(ctx context.Context, keys *sopsKeys, path string) error {
	content, err := k.readKey(ctx, path)
	if err != nil {
		return err
	}
	if isAge(content) {
		text, err := k.unlock(ctx, path, content)
		if err != nil {
			return err
		}
		return keys.addAge(text.Reveal())
	}
	if k.Prompt == nil {
		return errors.New("it needs a passphrase, and there is no terminal on which to ask")
	}
	keys.ssh = path
	keys.asks = true
	return nil
}

// addAge adds those age keys of the text that the document is encrypted for.
func (s *sopsKeys) addAge(text string) error {
	identities, err := parseAgeKeys(text)
	for _, identity := range identities {
		switch key := identity.(type) {
		case *age.X25519Identity:
			s.addIfFor(key.Recipient(), key)
		case *age.HybridIdentity:
			s.addIfFor(key.Recipient(), key)
		}
	}
	return err
}

func (s *sopsKeys) addIfFor(recipient, key fmt.Stringer) {
	if slices.Contains(s.recipients, recipient.String()) {
		s.age = append(s.age, New(key.String()))
	}
}

// publicSSHKey returns the public key of a private ssh key, and whether that has a
// passphrase.
func (k *Keyring) publicSSHKey(ctx context.Context, path, pem string) (ssh.PublicKey, bool, error) {
	signer, err := ssh.ParsePrivateKey([]byte(pem))
	if missing, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		public, err := k.publicKeyOf(ctx, path, missing.PublicKey)
		return public, true, err
	}
	if err != nil {
		return nil, false, err
	}
	return signer.PublicKey(), false, nil
}

func (s *sopsKeys) fitsSSH(public ssh.PublicKey) bool {
	return slices.ContainsFunc(s.recipients, func(recipient string) bool {
		other, _, _, _, err := ssh.ParseAuthorizedKey([]byte(recipient))
		return err == nil && bytes.Equal(other.Marshal(), public.Marshal())
	})
}

// addTo returns the environment for sops, with the keys added. The age keys cannot go
// through a pipe, since sops reads its keys anew for each recipient.
func (s *sopsKeys) addTo(env []string) []string {
	env = append([]string{}, env...)
	if s.ssh != "" {
		env = append(env, "SOPS_AGE_SSH_PRIVATE_KEY_FILE="+s.ssh)
	}
	var lines []string
	for _, key := range s.age {
		lines = append(lines, key.Reveal())
	}
	if len(lines) > 0 {
		env = append(env, "SOPS_AGE_KEY="+strings.Join(lines, "\n"))
	}
	return env
}
