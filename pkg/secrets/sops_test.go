package secrets_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

const (
	secretHeader = "apiVersion: clusterctl/v1alpha1\nkind: Secret\nmetadata: {name: vault}\n"
	ciphertext   = `"ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"`
	ageKeys      = "  age: [{recipient: age1x, enc: x}]\n"
	// lookalike passes the checks, although no sops could open it.
	lookalike = secretHeader + "data:\n  pdu: " + ciphertext + "\nsops:\n  mac: " + ciphertext + "\n" + ageKeys
)

func vault(text string) secrets.Document {
	return secrets.Document{Name: "vault", File: "vault.yaml", Text: text}
}

// scriptedSops counts its runs in the file that it returns.
func scriptedSops(t *testing.T, script string) (_ *secrets.Sops, runs string) {
	path := saved(t, "echo run >>\"$0.runs\"\n"+script)
	require.NoError(t, os.Chmod(path, 0o700))
	return &secrets.Sops{Binary: path, Env: []string{"PATH=" + os.Getenv("PATH")}}, path + ".runs"
}

func TestSopsNeverSeesADocumentThatFailsTheChecks(t *testing.T) {
	const vaultKey = "hc_vault: [{vault_address: 'https://vault.invalid', enc: x}]"
	edit := func(from, to string) string { return strings.Replace(lookalike, from, to, 1) }
	for text, want := range map[string]string{
		lookalike + "  " + vaultKey:                         "line 9: it has a key of the kind hc_vault",
		edit(ageKeys, "  key_groups: [{"+vaultKey+"}]"):     "a key of the kind hc_vault",
		lookalike + "  <<: {" + vaultKey + "}":              "a key of the kind hc_vault",
		lookalike + "  HC_Vault: [{enc: x}]":                `unknown field "HC_Vault"`,
		lookalike + "  hc_vault: {vault_address: x}":        "hc_vault is not a list",
		lookalike + "  key_groups: {" + vaultKey + "}":      `unknown field "key_groups"`,
		edit(ageKeys, "  key_groups: [[{"+vaultKey+"}]]"):   "a key group is not a mapping",
		edit(ageKeys, "  age: [[{command: x}]]"):            "a key of age is not a mapping",
		lookalike + "  key_groups: [{age: [{enc: x}]}]":     "both inside and outside key_groups",
		edit("enc: x", "enc: x, command: y"):                `unknown field "command"`,
		lookalike + "  mac_only_encrypted: true":            "the MAC covers only",
		edit("  mac: ", "  version: "):                      "no MAC",
		edit("data:\n", "data:\n  other: sesame\n"):         "line 5: data.other is not encrypted",
		edit("data:\n", "data:\n  other: ''\n"):             "data.other is empty",
		edit("type:str", "type:int"):                        "in quotes",
		lookalike + "binaryData: {pdu: " + ciphertext + "}": "in both data and binaryData",
		secretHeader + "data: {pdu: sesame}":                "not encrypted; run: sops encrypt",
		lookalike + "---\n" + edit("vault", "second"):       "together with another document",
		edit("pdu", "bmc"):                                  `no key "pdu"`,
	} {
		sops, runs := scriptedSops(t, "")
		_, err := sops.Value(t.Context(), vault(text), "pdu")
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "sesame")
		}
		assert.Equal(t, fault.Usage, fault.Of(err))
		assert.NoFileExists(t, runs)
	}
	allowing := secrets.Sops{KeyTypes: []string{"age", "hc_vault"}}
	assert.NoError(t, allowing.Check(vault(lookalike+"  pgp: []\n  "+vaultKey), "pdu"))
}

func TestSopsGetsExactlyWhatWasChecked(t *testing.T) {
	sops, runs := scriptedSops(t, `cat >"$0.runs"; echo '{"data": {"pdu": "sesame"}}'`)
	value, err := sops.Value(t.Context(), vault("kind: Site\n---\n"+lookalike+"---\nsops: {kms: [{arn: x}]}\n"), "pdu")
	require.NoError(t, err)
	assert.Equal(t, "sesame", value.Reveal())
	assert.Equal(t, "---\n"+lookalike, string(must(os.ReadFile(runs))))
}

func TestAMACMismatchIsShownAndNeverIgnored(t *testing.T) {
	sops, runs := scriptedSops(t, `echo "$@" >>"$0.runs"; echo 'MAC mismatch' >&2; exit 51`)
	_, err := sops.Value(t.Context(), vault(lookalike), "pdu")
	assert.ErrorContains(t, err, "MAC mismatch")
	assert.Equal(t, "run\n--config /dev/null decrypt --input-type yaml --output-type json\n", string(must(os.ReadFile(runs))))
}

func TestSopsFailsOnceAndQuotesNoSecret(t *testing.T) {
	for script, want := range map[string]string{
		`echo sesame`:         "not the document as JSON",
		`echo '{"data": {}}'`: "did not decrypt data.pdu",
		`echo sesame; echo 'MAC mismatch' >&2; exit 51`: "MAC mismatch; it was edited without sops, unless this is sops 3.13.2",
		`echo AGE-SECRET-KEY-1sesame >&2; exit 1`:       "3.10.0 or later",
	} {
		sops, runs := scriptedSops(t, script)
		work := secrets.ShareFailures(t.Context())
		for range 2 {
			_, err := sops.Value(work, vault(lookalike), "pdu")
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "sesame")
			assert.Equal(t, fault.Usage, fault.Of(err))
		}
		assert.Equal(t, "run\n", string(must(os.ReadFile(runs))))
	}
	_, err := (&secrets.Sops{Env: []string{"PATH=" + t.TempDir()}}).Value(t.Context(), vault(lookalike), "pdu")
	assert.ErrorContains(t, err, "workstation.sopsBinary")
}

func TestSopsEndsOnAnInterrupt(t *testing.T) {
	sops, runs := scriptedSops(t, "exec sleep 600")
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		assert.Eventually(t, func() bool {
			_, err := os.Stat(runs)
			return err == nil
		}, time.Minute, 5*time.Millisecond)
	}()
	_, err := sops.Value(ctx, vault(lookalike), "pdu")
	assert.Equal(t, fault.Interrupted, fault.Of(err))
}

func FuzzSopsCheck(f *testing.F) {
	f.Add(lookalike)
	f.Add(lookalike + "  key_groups: [{pgp: [{fp: x}]}]\nbinaryData: {a: b}")
	f.Fuzz(func(t *testing.T, text string) {
		if err := new(secrets.Sops).Check(vault(text), "pdu"); err != nil {
			require.Equal(t, fault.Usage, fault.Of(err))
		} else {
			require.Contains(t, text, "ENC")
		}
	})
}
