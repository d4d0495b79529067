package secrets_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// encrypted has real sops encrypt a document, by a rule of its configuration.
func encrypted(t *testing.T, body, rule string) string {
	config := saved(t, "creation_rules: [{encrypted_regex: '^(data|binaryData)$', "+rule+"}]")
	cmd := exec.CommandContext(t.Context(), "sops", "--config", config,
		"encrypt", "--input-type", "yaml", "--output-type", "yaml", saved(t, secretHeader+body))
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

func TestLabSops(t *testing.T) {
	lab.Require(t, "sops")
	const body = "data:\n  # a comment\n  pdu: '0007'\n  text: \"é <&>\\r\\n\\t\\\"\\u2028\\n\"\n" +
		"binaryData:\n  key: |\n    AP8K\n    AA==\n"
	key := must(age.GenerateX25519Identity())
	other := must(age.GenerateX25519Identity())
	public, private, _ := ed25519.GenerateKey(nil)
	toKey := key.Recipient().String()
	toOther := other.Recipient().String()
	toSSH := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public)))))
	keyFile := saved(t, "\ufeff# mine\r\n"+key.String()+"\r\n")
	otherFile := saved(t, other.String())
	passphrase := must(age.NewScryptRecipient("right"))
	passphrase.SetWorkFactor(2)
	lockedFile := saved(t, sealed(key.String(), passphrase))
	sshFile := saved(t, string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))))
	forKey := encrypted(t, body, "age: "+toKey)
	forTwoGroups := encrypted(t, body, "key_groups: [{age: ["+toKey+"]}, {age: ["+toOther+"]}]")
	nextForOther := strings.Replace(encrypted(t, body, "age: "+toOther), "vault", "next", 1)
	nextHeader := strings.Replace(secretHeader, "vault", "next", 1)

	home := t.TempDir()
	asked := 0
	open := func(identities ...string) (*secrets.Sops, string) {
		sops, runs := scriptedSops(t, `exec sops "$@"`)
		sops.Env = append(sops.Env, "HOME="+home, "TMPDIR="+home)
		sops.Keyring = &secrets.Keyring{
			Identities: identities,
			Prompt: func(context.Context, string) (secrets.Value, error) {
				asked++
				return secrets.New("right"), nil
			},
		}
		return sops, runs
	}
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile(".sops.yaml", []byte("{broken"), 0o600))

	for name, c := range map[string]struct {
		text       string
		identities []string
		asks       int
	}{
		"a locked key is not needed": {forKey, []string{lockedFile, "/no/such/key", otherFile, keyFile}, 0},
		"a locked key":               {forKey, []string{otherFile, lockedFile}, 1},
		"the last recipient":         {encrypted(t, body, "age: '"+toOther+","+toSSH+","+toKey+"'"), []string{keyFile}, 0},
		"an ssh key":                 {encrypted(t, body, "age: '"+toSSH+" me@host'"), []string{keyFile, sshFile}, 0},
		"two key groups":             {forTwoGroups, []string{keyFile, otherFile}, 0},
		"among other documents":      {"kind: Site\n---\n" + forKey + "---\n" + nextForOther, []string{keyFile}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			asked = 0
			sops, runs := open(c.identities...)
			var all sync.WaitGroup
			for key, want := range map[string]string{"pdu": "0007", "text": "é <&>\r\n\t\"\u2028\n", "key": "\x00\xff\n\x00"} {
				all.Go(func() {
					value, err := sops.Value(t.Context(), vault(c.text), key)
					assert.NoError(t, err)
					assert.Equal(t, want, value.Reveal())
				})
			}
			all.Wait()
			assert.Equal(t, "run\n", string(must(os.ReadFile(runs))))
			assert.Equal(t, c.asks, asked)
		})
	}

	for want, c := range map[string]struct{ text, identity string }{
		"Failed to get the data key":          {forKey, otherFile},
		"/no/such/key is not usable":          {forKey, "/no/such/key"},
		"MAC mismatch. File has [hidden]":     {strings.Replace(forKey, "v1alpha1", "v1", 1), keyFile},
		"edited without sops":                 {strings.Replace(forKey, "text:", "renamed:", 1), keyFile},
		"type int, which may have changed it": {encrypted(t, "data: {pdu: 2468_1357}", "age: "+toKey), keyFile},
		"without mac_only_encrypted":          {encrypted(t, body, "mac_only_encrypted: true, age: "+toKey), keyFile},
		"binaryData.pdu is not base64":        {encrypted(t, "binaryData: {pdu: 'sesame!'}", "age: "+toKey), keyFile},
		"encrypted together with another":     {encrypted(t, body+"---\n"+nextHeader+body, "age: "+toKey), keyFile},
	} {
		sops, _ := open(c.identity)
		_, err := sops.Value(t.Context(), vault(c.text), "pdu")
		require.ErrorContains(t, err, want)
		assert.NotRegexp(t, `sesame|2468|AGE-SECRET|[0-9A-F]{64}|\n`, err.Error())
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
	assert.Empty(t, entries(t, home), "nothing is written")
}
