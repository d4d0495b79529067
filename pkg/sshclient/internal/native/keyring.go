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

// listLife is how long a list of keys serves before the agent is asked again.
const listLife = 30 * time.Second

var defaultIdentities = []string{
	"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk",
}

// keyring finds the keys for a route, reading each file once.
type keyring struct {
	mu     sync.Mutex
	lists  map[string]keyList
	files  map[string]*identity
	agents map[string]agentConn
	// accepted is the key that a server last took. It is offered first from then on.
	accepted atomic.Pointer[[]byte]
}

type keyList struct {
	keys    []key
	made    time.Time
	locked  string // a file that is left out for want of a passphrase
	missing string // a file that IdentityFile names in vain
	foreign string // a key that only OpenSSH can use
	flaw    error
}

// key is a public key or certificate, and either its signer or the file that has it.
type key struct {
	public ssh.PublicKey
	signer ssh.Signer
	file   *identity
}

func (k *keyring) list(rt *route.Route, mayAsk bool) keyList {
	paths := rt.Paths("identityfile", defaultIdentities...)
	certificates := rt.Paths("certificatefile")
	named := rt.Values("identityfile") != nil
	only := rt.Enabled("identitiesonly", false)
	socket := rt.AgentSocket()
	id := fmt.Sprint(paths, certificates, only, socket)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.lists == nil {
		k.lists = map[string]keyList{}
		k.files = map[string]*identity{}
		k.agents = map[string]agentConn{}
	}
	if list, ok := k.lists[id]; ok && time.Since(list.made) < listLife {
		return list
	}

	list := keyList{made: time.Now()}
	inAgent := k.agentKeys(socket, rt.ConnectTimeout())
	var first, last []key
	for _, path := range paths {
		certificates = append(certificates, path+"-cert.pub")
		file := k.identity(path)
		i := slices.IndexFunc(inAgent, func(a key) bool { return sameKey(a.public, file.public) })
		switch {
		case i >= 0:
			first = append(first, inAgent[i])
		case file.signer != nil && named:
			first = append(first, key{public: file.public, signer: file.signer})
		case file.signer != nil:
			last = append(last, key{public: file.public, signer: file.signer})
		case file.public != nil && strings.HasPrefix(file.public.Type(), "sk-"):
			list.foreign = "the security key " + path
		case file.encrypted && mayAsk && file.public != nil:
			last = append(last, key{public: file.public, file: file})
		case file.encrypted:
			list.locked = path
		case file.flaw != nil:
			list.flaw = file.flaw
			list.foreign = "the key " + path
		case file.missing && named:
			list.missing = path
		}
	}
	for _, a := range inAgent {
		certificate, ok := a.public.(*ssh.Certificate)
		if !only || ok && slices.ContainsFunc(slices.Concat(first, last), func(k key) bool {
			return sameKey(k.public, certificate.Key)
		}) {
			first = append(first, a)
		}
	}
	for _, candidate := range slices.Concat(certified(certificates, slices.Concat(first, inAgent, last)), first, last) {
		if !slices.ContainsFunc(list.keys, func(k key) bool { return sameKey(k.public, candidate.public) }) {
			list.keys = append(list.keys, candidate)
		}
	}
	k.lists[id] = list
	return list
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

// certified pairs the certificates with the keys that they are for.
func certified(paths []string, keys []key) []key {
	var pairs []key
	for _, path := range paths {
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok {
			if i := slices.IndexFunc(keys, func(k key) bool { return sameKey(k.public, certificate.Key) }); i >= 0 {
				pairs = append(pairs, key{public: certificate, signer: keys[i].signer, file: keys[i].file})
			}
		}
	}
	return pairs
}

func readPublicKey(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path) // most of these files do not exist
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return public
}
