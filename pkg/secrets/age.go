package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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

	plaintexts, keyFiles, passphrases, unlockedKeys Cache
}

// Decrypt returns the exact content of an age file, binary or armoured. Its errors
// are of class [fault.Usage], unless the operator interrupted it.
func (k *Keyring) Decrypt(ctx context.Context, path string) (Value, error) {
	return k.plaintexts.Get(ctx, path, func(ctx context.Context) (Value, error) {
		plain, err := k.decrypt(ctx, path)
		if err != nil {
			return Value{}, fault.Errorf(max(fault.Usage, fault.Of(err)), "cannot decrypt %s: %w", path, err)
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
	// A key that cannot be used matters only if no other fits.
	var flaws []string
	var open, locked []age.Identity
	for _, file := range k.Identities {
		keys, isLocked, err := k.identitiesIn(ctx, file)
		switch {
		case err != nil:
			flaws = append(flaws, fmt.Sprintf("; %s is not usable: %v", file, err))
		case isLocked:
			locked = append(locked, keys...)
		default:
			open = append(open, keys...)
		}
	}
	if err := ctx.Err(); err != nil { // or it would pass for a flaw
		return "", err
	}
	plain, err := openAge(content, slices.Concat([]age.Identity{k.passphraseIdentity(ctx, path)}, open, locked)...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); !noMatch {
		return plain, err
	}
	if len(k.Identities) == 0 {
		return "", errors.New("no identity is set; list your age or ssh key under identities in the Workstation document")
	}
	return "", fmt.Errorf("it is encrypted for none of the identities %s%s", strings.Join(k.Identities, ", "), strings.Join(flaws, ""))
}

// CheckAge returns an error unless the path leads to an age file. It decrypts nothing.
func CheckAge(ctx context.Context, path string) error {
	content, err := stalled.Read(ctx, path, readFile)
	if err == nil && !isAge(content) {
		err = fmt.Errorf("%s: %w", path, errNotAge)
	}
	return fault.Wrap(max(fault.Usage, fault.Of(err)), err)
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

// tidy takes out of keys and armour what an editor or a paste adds, and their parsers refuse.
func tidy(text string) string {
	var tidied strings.Builder
	for line := range strings.Lines(textfile.Clean(text)) {
		line = strings.TrimSpace(line)
		if line != "" {
			tidied.WriteString(line + "\n")
		}
	}
	return tidied.String()
}

func isAge(content string) bool {
	return strings.HasPrefix(content, binaryHeader) || strings.HasPrefix(tidy(content), armor.Header)
}

func openAge(content string, keys ...age.Identity) (string, error) {
	var sealed io.Reader = strings.NewReader(content)
	if !strings.HasPrefix(content, binaryHeader) {
		sealed = armor.NewReader(strings.NewReader(tidy(content)))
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
