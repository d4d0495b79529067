package native

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// keyListLifetime is how long a list of keys serves before the agent is asked again.
const keyListLifetime = 30 * time.Second

var defaultIdentities = []string{
	"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk",
}

// A keyring finds the keys for a route, in the agent and in files.
type keyring struct {
	mu     sync.Mutex
	lists  map[string]keyList   // by their keySources
	files  map[string]*identity // by path
	agents map[string]agentConn // by socket
	// accepted is the key that a server last took. It is offered first from then on.
	accepted atomic.Pointer[[]byte]
}

// A keyList is the keys to offer, with the reasons why other keys are left out.
type keyList struct {
	keys         []key
	made         time.Time
	locked       string // a file that is left out for want of a passphrase
	missing      string // a file that IdentityFile names, and that does not exist
	needsOpenSSH string // a key that only OpenSSH can use
	unusable     error  // why a file could not be used
}

// A key is a public key or certificate, with its signer or else the encrypted file that has the signer.
type key struct {
	public ssh.PublicKey
	signer ssh.Signer
	file   *identity
}

// keySources are the settings that say where a route's keys come from.
type keySources struct {
	files        []string
	filesNamed   bool // the files are those of IdentityFile, and not the defaults
	filesOnly    bool // IdentitiesOnly is on
	certificates []string
	agentSocket  string
}

// list returns the keys for a route. With canUnlock they include those of encrypted files.
func (k *keyring) list(rt *route.Route, canUnlock bool) keyList {
	sources := keySources{
		files:        rt.Paths("identityfile", defaultIdentities...),
		filesNamed:   rt.Values("identityfile") != nil,
		filesOnly:    rt.Enabled("identitiesonly", false),
		certificates: rt.Paths("certificatefile"),
		agentSocket:  rt.AgentSocket(),
	}
	id := fmt.Sprint(sources.files, sources.certificates, sources.filesOnly, sources.agentSocket)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.lists == nil {
		k.lists = map[string]keyList{}
		k.files = map[string]*identity{}
		k.agents = map[string]agentConn{}
	}
	list, found := k.lists[id]
	if !found || time.Since(list.made) >= keyListLifetime {
		list = k.makeList(sources, rt.ConnectTimeout(), canUnlock)
		k.lists[id] = list
	}
	return list
}

// makeList gathers the keys in the order in which they are offered: certificates, the keys
// of named files, the agent's keys, and last the keys of default or encrypted files.
func (k *keyring) makeList(sources keySources, timeout time.Duration, canUnlock bool) keyList {
	list := keyList{made: time.Now()}
	inAgent := k.agentKeys(sources.agentSocket, timeout)
	first, last := k.keysOfFiles(&list, sources, inAgent, canUnlock)
	for _, agentKey := range inAgent {
		if !sources.filesOnly || isCertificateOf(agentKey.public, slices.Concat(first, last)) {
			first = append(first, agentKey)
		}
	}

	certificates := sources.certificates
	for _, path := range sources.files {
		certificates = append(certificates, path+"-cert.pub")
	}
	certified := pairCertificates(certificates, slices.Concat(first, inAgent, last))
	for _, candidate := range slices.Concat(certified, first, last) {
		if _, listed := findKey(list.keys, candidate.public); !listed {
			list.keys = append(list.keys, candidate)
		}
	}
	return list
}

// keysOfFiles returns the keys of the identity files: those to offer before the agent's other keys,
// and those to offer after them. It notes in the list why a file is left out.
func (k *keyring) keysOfFiles(list *keyList, sources keySources, inAgent []key, canUnlock bool) (first, last []key) {
	for _, path := range sources.files {
		file := k.identity(path)
		agentKey, isInAgent := findKey(inAgent, file.public)
		switch {
		case isInAgent:
			first = append(first, agentKey)
		case file.signer != nil && sources.filesNamed:
			first = append(first, key{public: file.public, signer: file.signer})
		case file.signer != nil:
			last = append(last, key{public: file.public, signer: file.signer})
		case file.public != nil && strings.HasPrefix(file.public.Type(), "sk-"):
			list.needsOpenSSH = "the security key " + path
		case file.encrypted && canUnlock && file.public != nil:
			last = append(last, key{public: file.public, file: file})
		case file.encrypted:
			list.locked = path
		case file.unusable != nil:
			list.unusable = file.unusable
			list.needsOpenSSH = "the key " + path
		case file.missing && sources.filesNamed:
			list.missing = path
		}
	}
	return first, last
}

// findKey returns the first of the keys that has this public key, which may be nil.
func findKey(keys []key, public ssh.PublicKey) (key, bool) {
	if public == nil {
		return key{}, false
	}
	wanted := public.Marshal()
	for _, k := range keys {
		if bytes.Equal(k.public.Marshal(), wanted) {
			return k, true
		}
	}
	return key{}, false
}

// isCertificateOf reports whether public is a certificate for one of the keys.
func isCertificateOf(public ssh.PublicKey, keys []key) bool {
	certificate, ok := public.(*ssh.Certificate)
	if !ok {
		return false
	}
	_, found := findKey(keys, certificate.Key)
	return found
}

// pairCertificates reads the certificates at the paths, and gives each the signer of the key that it is for.
func pairCertificates(paths []string, keys []key) []key {
	var pairs []key
	for _, path := range paths {
		certificate, ok := readPublicKey(path).(*ssh.Certificate)
		if !ok {
			continue
		}
		if pair, found := findKey(keys, certificate.Key); found {
			pair.public = certificate
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// readPublicKey returns the key or certificate in a file, or nil.
func readPublicKey(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path) // most of these files do not exist
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return public
}
