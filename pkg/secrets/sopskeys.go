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
	recipients []string
	age        []Value
	ssh        string
	asks       bool     // sops will ask for the ssh key's passphrase
	flaws      []string // of the identities that cannot be used
}

func (s *sopsKeys) found() bool { return len(s.age) > 0 || s.ssh != "" }

// errLocked puts an identity off until those without a passphrase have been tried.
var errLocked = errors.New("it has a passphrase")

// keysFor picks the identities that fit the recipients.
func (k *Keyring) keysFor(ctx context.Context, recipients []string) (*sopsKeys, error) {
	keys := &sopsKeys{recipients: recipients}
	paths := k.Identities
	for _, mayAsk := range []bool{false, true} {
		var locked []string
		for _, path := range paths {
			if len(recipients) == 0 || mayAsk && keys.found() {
				break
			}
			switch err := k.offer(ctx, keys, path, mayAsk); {
			case errors.Is(err, errLocked):
				locked = append(locked, path)
			case fault.Of(err) == fault.Interrupted:
				return nil, err
			case err != nil:
				keys.flaws = append(keys.flaws, fmt.Sprintf("%s is not usable: %v", path, err))
			}
		}
		paths = locked
	}
	return keys, nil
}

func (k *Keyring) offer(ctx context.Context, keys *sopsKeys, path string, mayAsk bool) error {
	content, err := k.readKey(ctx, path)
	switch {
	case err != nil:
		return err
	case isAge(content) && !mayAsk:
		return errLocked
	case isAge(content):
		text, err := k.unlock(ctx, path, content)
		if err != nil {
			return err
		}
		return keys.addAge(text.Reveal())
	case !strings.Contains(content, "-----BEGIN"):
		return keys.addAge(content)
	}
	public, locked, err := k.publicSSHKey(ctx, path, tidy(content))
	switch {
	case err != nil || keys.ssh != "" || !keys.fitsSSH(public):
		return err
	case locked && !mayAsk:
		return errLocked
	case locked && k.Prompt == nil:
		return errors.New("it needs a passphrase, and there is no terminal on which to ask")
	}
	keys.ssh = path
	keys.asks = locked
	return nil
}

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

func (k *Keyring) publicSSHKey(ctx context.Context, path, pem string) (_ ssh.PublicKey, locked bool, _ error) {
	signer, err := ssh.ParsePrivateKey([]byte(pem))
	if missing, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		public, err := k.publicHalf(ctx, path, missing.PublicKey)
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

// addTo returns the environment for sops. A pipe cannot take the variable's place,
// since sops reads its keys anew for each recipient.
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
