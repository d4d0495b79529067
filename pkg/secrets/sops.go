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
	*checkedDocument
	run    Cache // holds no value: it only sees to it that sops runs once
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
	_, err = document.run.Get(ctx, "", func(ctx context.Context) (Value, error) {
		values, err := s.decrypt(ctx, document.checkedDocument)
		if err != nil {
			return Value{}, fault.Errorf(classOf(err), "cannot decrypt the Secret %s in %s: %w", d.Name, d.File, err)
		}
		document.values = values
		return Value{}, nil
	})
	if err != nil {
		return Value{}, err
	}
	return document.values[key], nil
}

// find checks a document, once, and that it has the key, unless that is empty.
func (s *Sops) find(d Document, key string) (*openDocument, error) {
	check, _ := s.opened.LoadOrStore(d, sync.OnceValues(func() (*openDocument, error) {
		keyTypes := s.KeyTypes
		if len(keyTypes) == 0 {
			keyTypes = []string{"age"}
		}
		checked, err := d.check(keyTypes)
		return &openDocument{checkedDocument: checked}, err
	}))
	document, err := check.(func() (*openDocument, error))()
	switch {
	case err != nil:
		return nil, fault.Errorf(fault.Usage, "the Secret %s in %s is refused: %w", d.Name, d.File, err)
	case key != "" && !document.has(key):
		return nil, fault.Errorf(fault.Usage,
			"the Secret %s has no key %q; add it with: sops edit %s", d.Name, key, d.File)
	}
	return document, nil
}

// decrypt runs sops on a document, and returns all its values.
func (s *Sops) decrypt(ctx context.Context, d *checkedDocument) (_ map[string]Value, err error) {
	keyring := s.Keyring
	if keyring == nil {
		keyring = new(Keyring)
	}
	keys, err := keyring.keysFor(ctx, d.recipients)
	if err != nil {
		return nil, err
	}
	// sops may need the terminal: for an ssh key's passphrase, or, with no age key, for gpg's.
	if keys.asks || len(d.recipients) == 0 {
		resume := progress.Suspend(ctx)
		defer resume()
	}
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Call, Name: "sops"})
	defer func() { span.End(err) }()

	output, err := s.run(ctx, d.text, keys)
	if err != nil {
		return nil, err
	}
	return d.valuesIn(output)
}

// run gives sops the text of a document, and returns the decrypted document as JSON.
func (s *Sops) run(ctx context.Context, text string, keys *sopsKeys) ([]byte, error) {
	// The shell is there only to search the PATH of Env. Without --config, sops would
	// read a .sops.yaml in the working directory.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `exec "$@"`, "sh", cmp.Or(s.Binary, "sops"),
		"--config", os.DevNull, "decrypt", "--input-type", "yaml", "--output-type", "json")
	var stdout, stderr bytes.Buffer
	cmd.Env = keys.addTo(s.Env)
	cmd.Stdin = strings.NewReader(text)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: s.Detached}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second // an agent that sops started may keep the pipes open

	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return stdout.Bytes(), nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, sopsFailure(err, cmd.ProcessState.ExitCode(), stderr.String(), keys.unusable)
}

// unfitToShow finds a private key, and the MAC, against which a password could be guessed.
var unfitToShow = regexp.MustCompile(`(?i)AGE-SECRET-KEY-\S*|\b[0-9A-F]{128}\b`)

// These are exit codes of sops.
const (
	sopsBadValue = 25
	sopsBadMAC   = 51
	sopsNoKey    = 128
)

// sopsFailure returns the error for a failed run, with what sops said and what to do.
func sopsFailure(err error, exitCode int, stderr string, unusable []string) error {
	advice := "sops 3.10.0 or later is needed, on the PATH or as workstation.sopsBinary"
	switch exitCode {
	case sopsBadValue, sopsBadMAC:
		advice = "it was edited without sops, unless this is sops 3.13.2, which says so of sound files too"
	case sopsNoKey:
		const listKey = "list a key that it is encrypted for under identities in the Workstation document"
		advice = strings.Join(append(unusable, listKey), "; ")
	}
	return fmt.Errorf("sops failed (%w): %s; %s", err, sopsReason(stderr), advice)
}

// sopsReason puts what sops printed on one line, without what must not be shown.
func sopsReason(stderr string) string {
	// sops draws its reasons as a tree.
	isDrawing := func(word string) bool { return word == "|" || word == "-" }
	words := slices.DeleteFunc(strings.Fields(stderr), isDrawing)
	reason, _, _ := strings.Cut(strings.Join(words, " "), " Recovery failed because")
	if reason == "" {
		return "it gave no reason"
	}
	reason = unfitToShow.ReplaceAllString(reason, hidden)
	return strings.TrimRight(reason, ".")
}

// valuesIn reads the output of sops, and checks that every value of the document was
// decrypted.
func (d *checkedDocument) valuesIn(output []byte) (map[string]Value, error) {
	var plain struct{ Data, BinaryData map[string]string }
	if json.Unmarshal(output, &plain) != nil { // its error may quote a secret
		return nil, errors.New("what sops printed is not the document as JSON")
	}
	values := map[string]Value{}
	for key, text := range plain.Data {
		values[key] = New(text)
	}
	for key, text := range plain.BinaryData {
		withoutSpace := strings.Join(strings.Fields(text), "")
		content, err := base64.StdEncoding.DecodeString(withoutSpace)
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
