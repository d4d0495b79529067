package knownhosts

import (
	"crypto/ed25519"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// FuzzEditChangesOneHostAlone has $A and $B stand for keys, which chance would not find.
func FuzzEditChangesOneHostAlone(f *testing.F) {
	keyOf := func(b byte) Key {
		key, err := ssh.NewPublicKey(ed25519.PublicKey(slices.Repeat([]byte{b}, ed25519.PublicKeySize)))
		require.NoError(f, err)
		return Key{Type: key.Type(), Wire: key.Marshal()}
	}
	a := keyOf(1)
	b := keyOf(2)
	fresh := keyOf(3)
	words := func(k Key) string { return k.Type + " " + base64.StdEncoding.EncodeToString(k.Wire) }
	const name = "n1.test"
	expand := strings.NewReplacer("$A", words(a), "$B", words(b), "$H", Key{Type: a.Type, Wire: a.Wire, Hashed: true}.Line(name), "$N", name)
	f.Add("# head\n\nn2,$N,n1 $A old\n# mine\nN1.test $B\n*.test,!n3.test $B\n@revoked * $A\ndamaged\n$H\n# tail")
	f.Add("$H note\n@cert-authority $N $B\n[$N]:22 $A\n")
	f.Add("$N, $A\n$N,#x,n2 $B\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = textfile.Clean(expand.Replace(text))
		cache := NewCache(nil, MemoPlace{})
		edit := cache.NewEdit(text)
		edit.Replace(name, []Key{fresh})
		written := edit.Text()
		before := parse(text, &cache.hashes)
		after := parse(written, &cache.hashes)

		own := after.Own(name)
		require.Len(t, own, 1, written)
		assert.Equal(t, fresh.Wire, own[0].Key)
		assert.Len(t, after.Damaged, len(before.Damaged), written)
		trusted := func(file *File, host string) (keys []string) {
			for _, e := range file.Find(host) {
				keys = append(keys, string(e.Marker)+string(e.Key))
			}
			return keys
		}
		for _, entry := range before.Entries {
			for _, host := range entry.Hosts {
				if canLead(host) && host != name && host != shortName(name) {
					assert.ElementsMatch(t, trusted(before, host), trusted(after, host), "%q in\n%s", host, written)
				}
			}
		}
		again := cache.NewEdit(written)
		assert.Empty(t, again.Replace(name, []Key{fresh}))
		assert.Len(t, again.Text(), len(written))
	})
}
