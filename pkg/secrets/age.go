package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// maxFileSize is the largest encrypted file or identity that is read.
const maxFileSize = 64 << 20

// A Keyring decrypts age files in memory, each once. After a failure the next call
// tries again, except within [ShareFailures]. It is safe for concurrent use.
type Keyring struct {
	// Identities are files of age keys or ssh keys (ed25519 or RSA), with or without
	// a passphrase. Those that have one are tried last.
	Identities []string
	// Prompt asks for a passphrase. Nil never asks.
	Prompt func(ctx context.Context, label string) (Value, error)

	// Each of these is keyed by the path of a file.
	plaintexts   Cache // of decrypted files
	keyFiles     Cache // the content of identities
	passphrases  Cache // of ssh keys
	unlockedKeys Cache // age keys that had a passphrase
}

// Decrypt returns the exact content of an age file, binary or armoured. Its errors
// are of class [fault.Usage], unless the operator interrupted it.
func (k *Keyring) Decrypt(ctx context.Context, path string) (Value, error) {
	return k.plaintexts.Get(ctx, path, func(ctx context.Context) (Value, error) {
		plain, err := k.decrypt(ctx, path)
		if err != nil {
			return Value{}, fault.Errorf(classOf(err), "cannot decrypt %s: %w", path, err)
		}
		return New(plain), nil
	})
}

func (k *Keyring) decrypt(ctx context.Context, path string) (string, error) {
	content, err := stalled.Read(ctx, path, readFile)
	if err != nil {
		return "", err
	}
	if !isAge(content) {
		return "", errNotAge
	}
	keys, unusable := k.loadIdentities(ctx)
	if err := ctx.Err(); err != nil { // an interrupt must not pass for an unusable identity
		return "", err
	}
	// The file itself may be encrypted with a passphrase.
	keys = append([]age.Identity{k.passphraseIdentity(ctx, path)}, keys...)
	plain, err := openAge(content, keys...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); !noMatch {
		return plain, err
	}
	if len(k.Identities) == 0 {
		return "", errors.New("no identity is set; list your age or ssh key under identities in the Workstation document")
	}
	noMatch := "it is encrypted for none of the identities " + strings.Join(k.Identities, ", ")
	return "", errors.New(strings.Join(append([]string{noMatch}, unusable...), "; "))
}

// loadIdentities returns the keys of all identities, those with a passphrase last. It
// also says why any identity cannot be used, which matters only if no other key fits.
func (k *Keyring) loadIdentities(ctx context.Context) (keys []age.Identity, unusable []string) {
	var withPassphrase []age.Identity
	for _, file := range k.Identities {
		found, locked, err := k.identitiesIn(ctx, file)
		switch {
		case err != nil:
			unusable = append(unusable, fmt.Sprintf("%s is not usable: %v", file, err))
		case locked:
			withPassphrase = append(withPassphrase, found...)
		default:
			keys = append(keys, found...)
		}
	}
	return append(keys, withPassphrase...), unusable
}

// classOf returns the class for a secret that cannot be had. That is [fault.Usage],
// unless the cause is graver, as an interrupt is.
func classOf(cause error) fault.Class {
	return max(fault.Usage, fault.Of(cause))
}

// CheckAge returns an error unless the path leads to an age file. It decrypts nothing.
func CheckAge(ctx context.Context, path string) error {
	content, err := stalled.Read(ctx, path, readFile)
	if err == nil && !isAge(content) {
		err = fmt.Errorf("%s: %w", path, errNotAge)
	}
	return fault.Wrap(classOf(err), err)
}

var errNotAge = errors.New("it is not an age file; encrypt it with: age -r RECIPIENT")

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(content) > maxFileSize {
		return "", fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	return string(content), err
}

const binaryHeader = "age-encryption.org/"

// normalizeLines returns text without a byte order mark, indentation, blank lines or
// foreign line ends. An editor or a paste adds those to keys and armour, and their
// parsers refuse them.
func normalizeLines(text string) string {
	var plain strings.Builder
	for line := range strings.Lines(textfile.Clean(text)) {
		line = strings.TrimSpace(line)
		if line != "" {
			plain.WriteString(line + "\n")
		}
	}
	return plain.String()
}

func isAge(content string) bool {
	return strings.HasPrefix(content, binaryHeader) || strings.HasPrefix(normalizeLines(content), armor.Header)
}

// openAge decrypts the content of an age file, binary or armoured.
func openAge(content string, keys ...age.Identity) (string, error) {
	var sealed io.Reader = strings.NewReader(content)
	if !strings.HasPrefix(content, binaryHeader) {
		sealed = armor.NewReader(strings.NewReader(normalizeLines(content)))
	}
	opened, err := age.Decrypt(sealed, keys...)
	if err != nil {
		return "", err
	}
	var plain bytes.Buffer
	if _, err := plain.ReadFrom(opened); err != nil {
		return "", fmt.Errorf("it is damaged or cut short: %w", err)
	}
	return plain.String(), nil
}
