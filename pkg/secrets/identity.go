package secrets

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
)

// A lazyIdentity is an age identity made of a function. It lets a passphrase be asked
// for only when a file turns out to need it.
type lazyIdentity func([]*age.Stanza) (fileKey []byte, err error)

func (f lazyIdentity) Unwrap(stanzas []*age.Stanza) ([]byte, error) { return f(stanzas) }

// readKey reads a key's file once, since a password manager may serve it through a pipe.
func (k *Keyring) readKey(ctx context.Context, path string) (string, error) {
	content, err := k.keyFiles.Get(ctx, path, func(ctx context.Context) (Value, error) {
		text, err := stalled.Read(ctx, path, readFile)
		return New(text), err
	})
	return content.Reveal(), err
}

// identitiesIn reads a file of keys, and reports whether the file has a passphrase.
func (k *Keyring) identitiesIn(ctx context.Context, path string) (keys []age.Identity, locked bool, err error) {
	content, err := k.readKey(ctx, path)
	if err != nil {
		return nil, false, err
	}
	if isAge(content) {
		return []age.Identity{k.lockedAgeKeys(ctx, path, content)}, true, nil
	}
	content = normalizeLines(content)
	if !strings.Contains(content, "-----BEGIN") {
		keys, err = parseAgeKeys(content)
		return keys, false, err
	}
	key, err := agessh.ParseIdentity([]byte(content))
	missing, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	if locked {
		key, err = k.lockedSSHKey(ctx, path, []byte(content), missing.PublicKey)
	}
	return []age.Identity{key}, locked, err
}

var (
	keyLine       = regexp.MustCompile(`(?m)^[^#\n]`)
	publicKeyLine = regexp.MustCompile(`(?m)^(age1|ssh-|ecdsa-)`)
)

func parseAgeKeys(text string) ([]age.Identity, error) {
	text = normalizeLines(text)
	// A key means the same in either letter case, but the parser wants capitals. Its error
	// is not shown, as it may quote part of a key.
	keys, err := age.ParseIdentities(strings.NewReader(strings.ToUpper(text)))
	switch {
	case err == nil:
		return keys, nil
	case !keyLine.MatchString(text):
		return nil, errors.New("it holds no key")
	case publicKeyLine.MatchString(text):
		return nil, errors.New("what it holds is a public key, and the private one is needed")
	}
	return nil, errors.New("it is neither a private ssh key nor a list of AGE-SECRET-KEY lines")
}

// unlock opens a file of age keys that has a passphrase.
func (k *Keyring) unlock(ctx context.Context, path, content string) (Value, error) {
	return k.unlockedKeys.Get(ctx, path, func(ctx context.Context) (Value, error) {
		plain, err := openAge(content, k.passphraseIdentity(ctx, path))
		return New(plain), err
	})
}

// lockedAgeKeys returns an identity for a file of age keys that has a passphrase. The
// identity unlocks the file when it is first used.
func (k *Keyring) lockedAgeKeys(ctx context.Context, path, content string) lazyIdentity {
	return func(stanzas []*age.Stanza) ([]byte, error) {
		text, err := k.unlock(ctx, path, content)
		if err != nil {
			return nil, err
		}
		keys, err := parseAgeKeys(text.Reveal())
		if err != nil {
			return nil, fmt.Errorf("%s is not usable: %w", path, err)
		}
		for _, key := range keys {
			if fileKey, err := key.Unwrap(stanzas); !errors.Is(err, age.ErrIncorrectIdentity) {
				return fileKey, err
			}
		}
		return nil, age.ErrIncorrectIdentity
	}
}

// publicKeyOf returns the public key of an ssh key that has a passphrase. Most key files
// show it, and it is passed in. The old PEM format hides it, so it is read from path.pub.
func (k *Keyring) publicKeyOf(ctx context.Context, path string, shown ssh.PublicKey) (ssh.PublicKey, error) {
	if shown != nil {
		return shown, nil
	}
	line, err := k.readKey(ctx, path+".pub")
	if err != nil {
		return nil, fmt.Errorf("its public key is needed beside it: %w", err)
	}
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return nil, fmt.Errorf("its public key is needed beside it: %w", err)
	}
	return public, nil
}

// lockedSSHKey returns an identity for an ssh key that has a passphrase. The identity
// asks for the passphrase only for a file that is encrypted for this key.
func (k *Keyring) lockedSSHKey(ctx context.Context, path string, pem []byte, shown ssh.PublicKey) (age.Identity, error) {
	public, err := k.publicKeyOf(ctx, path, shown)
	if err != nil {
		return nil, err
	}
	fits := func(text string) bool {
		_, err := ssh.ParseRawPrivateKeyWithPassphrase(pem, []byte(text))
		return err == nil
	}
	// The error of asking is kept here, since agessh would pass on only its text.
	var askErr error
	key, err := agessh.NewEncryptedSSHIdentity(public, pem, func() ([]byte, error) {
		var passphrase Value
		passphrase, askErr = k.askOnce(ctx, path, fits)
		return []byte(passphrase.Reveal()), askErr
	})
	if err != nil {
		return nil, err
	}
	return lazyIdentity(func(stanzas []*age.Stanza) ([]byte, error) {
		fileKey, err := key.Unwrap(stanzas)
		if askErr != nil {
			return nil, askErr
		}
		return fileKey, err
	}), nil
}

// passphraseIdentity opens what age --passphrase wrote.
func (k *Keyring) passphraseIdentity(ctx context.Context, path string) lazyIdentity {
	return func(stanzas []*age.Stanza) ([]byte, error) {
		if len(stanzas) != 1 || stanzas[0].Type != "scrypt" {
			return nil, age.ErrIncorrectIdentity
		}
		var fileKey []byte
		_, err := k.ask(ctx, path, func(text string) bool {
			key, err := age.NewScryptIdentity(text)
			if err != nil {
				return false
			}
			fileKey, err = key.Unwrap(stanzas)
			return err == nil
		})
		return fileKey, err
	}
}

// askOnce is [Keyring.ask], but remembers the passphrase of each file.
func (k *Keyring) askOnce(ctx context.Context, path string, fits func(string) bool) (Value, error) {
	return k.passphrases.Get(ctx, path, func(ctx context.Context) (Value, error) {
		return k.ask(ctx, path, fits)
	})
}

// ask prompts for a file's passphrase until one fits, at most three times.
func (k *Keyring) ask(ctx context.Context, path string, fits func(string) bool) (Value, error) {
	if k.Prompt == nil {
		return Value{}, fmt.Errorf("%s needs a passphrase, and there is no terminal on which to ask", path)
	}
	const tries = 3
	for range tries {
		answer, err := k.Prompt(ctx, "Passphrase for "+path+":")
		if err != nil || fits(answer.Reveal()) {
			return answer, err
		}
	}
	return Value{}, fmt.Errorf("wrong passphrase for %s", path)
}
