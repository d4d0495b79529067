package knownhosts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// A Cache parses each file once, and again when it has changed.
type Cache struct {
	warn func(string)

	mu     sync.Mutex
	files  map[string]cached
	hashes hashedNames
}

// NewCache returns a cache that tells warn of damaged lines. With a memo file,
// which must be in a private directory, searches among hashed lines outlast the run.
func NewCache(warn func(string), memo MemoPlace) *Cache {
	return &Cache{warn: warn, hashes: hashedNames{memo: memo}}
}

type cached struct {
	*File
	info fs.FileInfo
}

// Unchanged reports whether a file is as it was. For a file that was not seen, old is nil.
func Unchanged(old, now fs.FileInfo) bool {
	return old != nil && os.SameFile(old, now) && old.ModTime().Equal(now.ModTime()) && old.Size() == now.Size()
}

// Load returns the file, which is empty if there is none.
func (c *Cache) Load(path string) (*File, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{}, nil
	}
	if err != nil {
		return nil, fault.Wrap(fault.Usage, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	old, ok := c.files[path]
	if Unchanged(old.info, info) {
		return old.File, nil
	}
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := parse(text, &c.hashes)
	if !ok || !slices.Equal(f.Damaged, old.Damaged) {
		c.warnOf(path, f.Damaged)
	}
	if c.files == nil {
		c.files = map[string]cached{}
	}
	c.files[path] = cached{File: f, info: info}
	return f, nil
}

func (c *Cache) warnOf(path string, damaged []int) {
	const singly, listed = 10, 1000
	for _, line := range damaged[:min(len(damaged), singly)] {
		c.warn(fmt.Sprintf("%s:%d: this line is damaged and counts for nothing; mend or remove it", path, line))
	}
	if len(damaged) > singly {
		numbers := strings.Trim(fmt.Sprint(damaged[singly:min(len(damaged), listed)]), "[]")
		c.warn(fmt.Sprintf("%s has %d damaged lines in all; the next are %s", path, len(damaged), numbers))
	}
}

// Trust is what the files say about one host.
type Trust struct {
	Entries   []Entry
	principal string
}

// TrustOf gathers the entries for a route. Like OpenSSH, it takes those for the
// bare name when a host on another port has none of its own.
func (c *Cache) TrustOf(rt *route.Route) (Trust, error) {
	t := Trust{principal: cmp.Or(rt.KeyAlias(), strings.ToLower(rt.Host))}
	for _, name := range slices.Compact([]string{strings.ToLower(rt.KeyName()), t.principal}) {
		for _, path := range rt.KnownHostsFiles() {
			f, err := c.Load(path)
			if err != nil {
				return t, err
			}
			t.Entries = append(t.Entries, f.Find(name)...)
		}
		if slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Plain }) {
			break
		}
	}
	return t, nil
}

// ListsHost reports whether the files have a key or an authority for the host.
func (t Trust) ListsHost() bool {
	return slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker != Revoked })
}

// Prefer orders host key algorithms so that the server shows a key that can be
// judged. With only its Ed25519 key on file, its ECDSA key would seem a change.
func (t Trust) Prefer(algorithms []string) []string {
	rank := func(algorithm string) int {
		certificate := strings.Contains(algorithm, "-cert-")
		if strings.HasPrefix(algorithm, "rsa-") {
			algorithm = ssh.KeyAlgoRSA
		}
		switch {
		case certificate && slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Authority }):
			return 0
		case certificate:
			return 3
		case slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Plain && e.Type == algorithm }):
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return rank(a) - rank(b) })
}

// Check returns nil for a key that is trusted. Otherwise the error is, or wraps,
// one of [route.ErrKeyUnknown], [route.ErrKeyChanged] and [route.ErrKeyRevoked].
func (t Trust) Check(key ssh.PublicKey) error {
	certificate, isCertificate := key.(*ssh.Certificate)
	if isCertificate {
		if has(t.Entries, Revoked, key) || has(t.Entries, Revoked, certificate.SignatureKey) {
			return route.ErrKeyRevoked
		}
		key = certificate.Key
	}
	if has(t.Entries, Revoked, key) {
		return route.ErrKeyRevoked
	}
	var flaw error
	if isCertificate && certificate.CertType == ssh.HostCert && has(t.Entries, Authority, certificate.SignatureKey) {
		principal := t.principal
		if i := slices.IndexFunc(certificate.ValidPrincipals, func(p string) bool {
			return route.Matches([]string{p}, principal)
		}); i >= 0 {
			principal = certificate.ValidPrincipals[i]
		}
		flaw = new(ssh.CertChecker).CheckCert(principal, certificate)
		if flaw == nil {
			return nil
		}
	}
	switch {
	case has(t.Entries, Plain, key):
		return nil
	case flaw != nil:
		return fmt.Errorf("its certificate is not valid (%s), and %w", strings.TrimPrefix(flaw.Error(), "ssh: "), route.ErrKeyUnknown)
	case slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Marker == Plain }):
		return route.ErrKeyChanged
	}
	return route.ErrKeyUnknown
}
