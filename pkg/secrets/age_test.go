package secrets_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func sealed(plain string, to age.Recipient) string {
	var out bytes.Buffer
	w := must(age.Encrypt(&out, to))
	must(io.WriteString(w, plain))
	must(0, w.Close())
	return out.String()
}

func armoured(binary string) string {
	var out bytes.Buffer
	w := armor.NewWriter(&out)
	must(io.WriteString(w, binary))
	must(0, w.Close())
	return out.String()
}

func TestDecrypt(t *testing.T) {
	const plain = "s3cret\r\n\x00\xff"
	key := must(age.GenerateX25519Identity())
	other := must(age.GenerateX25519Identity())
	public, private, _ := ed25519.GenerateKey(nil)
	forKey := sealed(plain, key.Recipient())
	forSSH := sealed(plain, must(agessh.NewEd25519Recipient(must(ssh.NewPublicKey(public)))))
	openSSH := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))))
	lockedSSH := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("right")))))
	passphrase := must(age.NewScryptRecipient("right"))
	passphrase.SetWorkFactor(2)
	fromWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n" }
	pasted := func(text string) string { return "  " + strings.ReplaceAll(text, "\n", " \t\n \n\u00a0 ") + " " }

	for name, c := range map[string]struct {
		file          string
		keys, answers []string
		problem       string
	}{
		"binary":           {file: forKey, keys: []string{other.String(), "rubbish", key.String()}},
		"armoured":         {file: fromWindows(armoured(forKey)), keys: []string{fromWindows("# mine\n" + key.String())}},
		"ssh":              {file: forSSH, keys: []string{lockedSSH, openSSH}},
		"locked ssh":       {file: forSSH, keys: []string{lockedSSH}, answers: []string{"wrong", "right"}},
		"locked age":       {file: forKey, keys: []string{lockedSSH, sealed(key.String(), passphrase)}, answers: []string{"right"}},
		"passphrase":       {file: sealed(plain, passphrase), answers: []string{"", "right"}},
		"wrong passphrase": {file: sealed(plain, passphrase), answers: []string{"a", "b", "c"}, problem: "wrong passphrase"},
		"no terminal":      {file: forSSH, keys: []string{lockedSSH}, problem: "no terminal"},
		"no identity":      {file: forKey, problem: "no identity is set"},
		"wrong identity":   {file: forKey, keys: []string{other.String(), key.String() + "x"}, problem: "is not usable"},
		"pasted":           {file: pasted(armoured(forKey)), keys: []string{pasted("# mine\n" + key.String())}},
		"pasted ssh":       {file: forSSH, keys: []string{pasted(openSSH)}},
		"lower case":       {file: forKey, keys: []string{strings.ToLower(key.String())}},
		"empty identity":   {file: forKey, keys: []string{"# mine\n"}, problem: "holds no key"},
		"public key":       {file: forKey, keys: []string{key.Recipient().String()}, problem: "is a public key"},
		"public ssh key": {
			file:    forKey,
			keys:    []string{string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public))))},
			problem: "is a public key",
		},
		"plain file": {file: plain, keys: []string{key.String()}, problem: "not an age file"},
		"cut short":  {file: forKey[:len(forKey)-1], keys: []string{key.String()}, problem: "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			var ring secrets.Keyring
			for _, key := range c.keys {
				ring.Identities = append(ring.Identities, saved(t, key))
			}
			if c.answers != nil {
				ring.Prompt = func(context.Context, string) (secrets.Value, error) {
					answer := c.answers[0]
					c.answers = c.answers[1:]
					return secrets.New(answer), nil
				}
			}
			path := saved(t, c.file)
			work := secrets.ShareFailures(t.Context())
			for range 2 {
				value, err := ring.Decrypt(work, path)
				if c.problem == "" {
					require.NoError(t, err)
					assert.Equal(t, plain, value.Reveal())
				} else {
					require.ErrorContains(t, err, c.problem)
					assert.Equal(t, fault.Usage, fault.Of(err))
					assert.NotContains(t, err.Error(), "s3cret")
					assert.NotContains(t, err.Error(), key.String()[16:])
				}
				require.NoError(t, os.RemoveAll(path), "the second call reads nothing")
			}
			assert.Empty(t, c.answers)
		})
	}
}

func namedPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	return path
}

func TestAnInterruptEndsTheWaitForAFile(t *testing.T) {
	file := saved(t, sealed("text", must(age.GenerateX25519Identity()).Recipient()))
	for name, read := range map[string]func(ctx context.Context, pipe string) error{
		"check": secrets.CheckAge,
		"secret": func(ctx context.Context, pipe string) error {
			_, err := new(secrets.Keyring).Decrypt(ctx, pipe)
			return err
		},
		"identity": func(ctx context.Context, pipe string) error {
			_, err := (&secrets.Keyring{Identities: []string{pipe}}).Decrypt(ctx, file)
			return err
		},
	} {
		pipe := namedPipe(t)
		ended := make(chan error)
		ctx, interrupt := context.WithCancel(t.Context())
		go func() { ended <- read(ctx, pipe) }()
		writer := must(os.OpenFile(pipe, os.O_WRONLY, 0)) // returns once the reader is there
		interrupt()
		assert.Equal(t, fault.Interrupted, fault.Of(<-ended), name)
		require.NoError(t, writer.Close())
	}
}

func TestAnIdentityInAPipeOpensManyFiles(t *testing.T) {
	key := must(age.GenerateX25519Identity())
	pipe := namedPipe(t)
	go func() { assert.NoError(t, os.WriteFile(pipe, []byte(key.String()), 0)) }()
	keyring := secrets.Keyring{Identities: []string{pipe}}
	for _, text := range []string{"one", "two"} {
		assert.Equal(t, text, must(keyring.Decrypt(t.Context(), saved(t, sealed(text, key.Recipient())))).Reveal())
	}
}
