package sshclient

import (
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A KeyVerdict is what the known hosts files say of a host's keys.
type KeyVerdict string

// The verdicts.
const (
	KeyMatches KeyVerdict = "matches" // a key is on file, and none differs from that of its type
	KeySigned  KeyVerdict = "signed"  // an authority on file vouches for the host
	KeyChanged KeyVerdict = "changed" // the files have other keys for the host
	KeyRevoked KeyVerdict = "revoked" // one of the keys is, or its authority
	KeyMissing KeyVerdict = "missing" // the files have no key for the host
)

// Trusted reports whether the verdict is [KeyMatches] or [KeySigned].
func (v KeyVerdict) Trusted() bool { return v == KeyMatches || v == KeySigned }

var errForeignKeys = errors.New("these host keys did not come from a client")

// JudgeKeys compares scanned keys with the files as they are now.
func (c *Client) JudgeKeys(keys HostKeys) (KeyVerdict, error) {
	if keys.route == nil {
		return "", errForeignKeys
	}
	trust, err := c.native.KnownHosts.TrustOf(keys.route)
	if err != nil {
		return "", err
	}
	plain := slices.DeleteFunc(slices.Clone(trust.Entries), func(e knownhosts.Entry) bool {
		return e.Marker != knownhosts.Plain
	})
	var matches, differs, signed bool
	for _, key := range keys.Keys {
		err := trust.Check(key.shown)
		onFile := slices.ContainsFunc(plain, func(e knownhosts.Entry) bool {
			return slices.Equal(e.Key, key.line.Wire)
		})
		if errors.Is(err, route.ErrKeyRevoked) {
			return KeyRevoked, nil
		}
		matches = matches || onFile
		signed = signed || err == nil && !onFile
		differs = differs || !onFile && slices.ContainsFunc(plain, func(e knownhosts.Entry) bool {
			return e.Type == key.Type
		})
	}
	switch {
	case matches && !differs:
		return KeyMatches, nil
	case signed:
		return KeySigned, nil
	case len(plain) > 0:
		return KeyChanged, nil
	}
	return KeyMissing, nil
}
