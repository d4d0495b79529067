package sshclient

import (
	"errors"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A KeyVerdict is what the known hosts files say of a host's keys.
type KeyVerdict string

// The verdicts.
const (
	KeyMatches KeyVerdict = "matches" // a key is on file, and none differs from that of its type
	KeySigned  KeyVerdict = "signed"  // an authority on file vouches for the host
	KeyChanged KeyVerdict = "changed" // the files have other keys for the host
	KeyRevoked KeyVerdict = "revoked" // one of the keys is revoked, or its authority is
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
	var matches, differs, signed bool
	for _, key := range keys.Keys {
		err := trust.Check(key.shown)
		if errors.Is(err, route.ErrKeyRevoked) {
			return KeyRevoked, nil
		}
		if trust.HasKey(key.line.Wire) {
			matches = true
			continue
		}
		if err == nil {
			signed = true
		}
		if trust.HasKeyOfType(key.Type) {
			differs = true
		}
	}
	switch {
	case matches && !differs:
		return KeyMatches, nil
	case signed:
		return KeySigned, nil
	case trust.HasAnyKey():
		return KeyChanged, nil
	}
	return KeyMissing, nil
}
