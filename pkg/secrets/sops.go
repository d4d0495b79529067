package secrets

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// Sops decrypts documents with the sops program, 3.10.0 or later, which runs once
// for each and writes to no file. It is safe for concurrent use.
type Sops struct {
	// Binary is the program; sops if empty.
	Binary string
	// Env is its whole environment, with the PATH in which to find it.
	Env []string
	// KeyTypes are the kinds of key that a document may name; age alone if empty.
	KeyTypes []string
	// Keyring has the identities that sops is given, besides those that it finds by
	// itself. It may be nil.
	Keyring *Keyring
	// Detached keeps sops from the terminal, so that it can ask for nothing.
	Detached bool

	opened sync.Map // func() (*openDocument, error) by Document
}

// An openDocument has passed the checks, and holds its values once sops has run.
type openDocument struct {
	*sealedDocument
	run    Cache
	values map[string]Value
}

// Check makes the checks that come before sops, and looks for the key, unless that
// is empty. It runs nothing. A document passes if its metadata has only known fields
// and allowed kinds of key, none of them beside key_groups, if every value is an
// encrypted string, and if the MAC covers all of it.
func (s *Sops) Check(d Document, key string) error {
	_, err := s.find(d, key)
	return err
}

// Value returns the value of a key, having made the checks of [Sops.Check]. Its
// errors are of class [fault.Usage], unless the operator interrupted it.
func (s *Sops) Value(ctx context.Context, d Document, key string) (Value, error) {
	document, err := s.find(d, key)
	if err != nil {
		return Value{}, err
	}
	_, err = document.run.Get(ctx, "", func(ctx context.Context) (_ Value, err error) {
		document.values, err = s.decrypt(ctx, document.sealedDocument)
		if err != nil {
			err = fault.Errorf(max(fault.Usage, fault.Of(err)), "cannot decrypt the Secret %s in %s: %w", d.Name, d.File, err)
		}
		return Value{}, err
	})
	if err != nil {
		return Value{}, err
	}
	return document.values[key], nil
}

func (s *Sops) find(d Document, key string) (*openDocument, error) {
	check, _ := s.opened.LoadOrStore(d, sync.OnceValues(func() (*openDocument, error) {
		keyTypes := s.KeyTypes
		if len(keyTypes) == 0 {
			keyTypes = []string{"age"}
		}
		sealed, err := d.seal(keyTypes)
		return &openDocument{sealedDocument: sealed}, err
	}))
	document, err := check.(func() (*openDocument, error))()
	switch {
	case err != nil:
		return nil, fault.Errorf(fault.Usage, "the Secret %s in %s is refused: %w", d.Name, d.File, err)
	case key != "" && !document.has(key):
		return nil, fault.Errorf(fault.Usage, "the Secret %s has no key %q; add it with: sops edit %s", d.Name, key, d.File)
	}
	return document, nil
}

func (s *Sops) decrypt(ctx context.Context, d *sealedDocument) (_ map[string]Value, err error) {
	keys, err := cmp.Or(s.Keyring, new(Keyring)).keysFor(ctx, d.recipients)
	if err != nil {
		return nil, err
	}
	if keys.asks || len(d.recipients) == 0 { // gpg asks too
		defer progress.Suspend(ctx)()
	}
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Call, Name: "sops"})
	defer func() { span.End(err) }()

	// The shell only searches the PATH of Env. Without --config, a .sops.yaml in the
	// working directory would be read.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `exec "$@"`, "sh", cmp.Or(s.Binary, "sops"),
		"--config", os.DevNull, "decrypt", "--input-type", "yaml", "--output-type", "json")
	var stdout, stderr bytes.Buffer
	cmd.Env = keys.addTo(s.Env)
	cmd.Stdin = strings.NewReader(d.text)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: s.Detached}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second // an agent that it started may keep the pipes open
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, cmp.Or(context.Cause(ctx), sopsFailure(err, cmd.ProcessState.ExitCode(), stderr.String(), keys.flaws))
	}
	return d.valuesIn(stdout.Bytes())
}

// unfitToShow finds a private key, and the MAC, against which a password could be guessed.
var unfitToShow = regexp.MustCompile(`(?i)AGE-SECRET-KEY-\S*|\b[0-9A-F]{128}\b`)

func sopsFailure(err error, exit int, stderr string, flaws []string) error {
	const badValue, badMAC, noKey = 25, 51, 128
	// sops lays its reasons out as a tree.
	words := slices.DeleteFunc(strings.Fields(stderr), func(word string) bool { return word == "|" || word == "-" })
	said, _, _ := strings.Cut(strings.Join(words, " "), " Recovery failed because")
	said = unfitToShow.ReplaceAllString(said, hidden)
	advice := "sops 3.10.0 or later is needed, on the PATH or as workstation.sopsBinary"
	switch exit {
	case badValue, badMAC:
		advice = "it was edited without sops, unless this is sops 3.13.2, which says so of sound files too"
	case noKey:
		advice = strings.Join(append(flaws, "list a key that it is encrypted for under identities in the Workstation document"), "; ")
	}
	return fmt.Errorf("sops failed (%w): %s; %s", err, strings.TrimRight(cmp.Or(said, "it gave no reason"), "."), advice)
}

func (d *sealedDocument) valuesIn(output []byte) (map[string]Value, error) {
	var plain struct{ Data, BinaryData map[string]string }
	if json.Unmarshal(output, &plain) != nil { // its error may quote a secret
		return nil, errors.New("what sops printed is not the document as JSON")
	}
	values := map[string]Value{}
	for key, text := range plain.Data {
		values[key] = New(text)
	}
	for key, text := range plain.BinaryData {
		content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return nil, fmt.Errorf("binaryData.%s is not base64; text belongs under data", key)
		}
		values[key] = New(string(content))
	}
	for _, section := range []string{textSection, binarySection} {
		for _, field := range d.fields(section) {
			if text := values[field.Key].Reveal(); text == "" || text == field.Value.Text {
				return nil, fmt.Errorf("sops did not decrypt %s.%s", section, field.Key)
			}
		}
	}
	return values, nil
}
