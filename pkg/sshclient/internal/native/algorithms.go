package native

import (
	"crypto/rsa"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// sound is what is offered unless settings say otherwise.
var sound = sync.OnceValue(func() ssh.Algorithms {
	a := ssh.SupportedAlgorithms()
	// Ed25519 first, as OpenSSH has it, so that both transports see the same key.
	slices.SortStableFunc(a.HostKeys, func(x, y string) int {
		rank := func(s string) int {
			return slices.IndexFunc([]string{"ed25519", "ecdsa", "rsa"}, func(k string) bool {
				return strings.Contains(s, k)
			})
		}
		return rank(x) - rank(y)
	})
	return a
})

var legacy = sync.OnceValue(ssh.InsecureAlgorithms)

func configFor(rt *route.Route) (*ssh.ClientConfig, error) {
	config := &ssh.ClientConfig{User: rt.User}
	for _, list := range []struct {
		keyword       string
		into          *[]string
		sound, legacy []string
	}{
		{"KexAlgorithms", &config.KeyExchanges, sound().KeyExchanges, legacy().KeyExchanges},
		{"Ciphers", &config.Ciphers, sound().Ciphers, legacy().Ciphers},
		{"MACs", &config.MACs, sound().MACs, legacy().MACs},
		{"HostKeyAlgorithms", &config.HostKeyAlgorithms, sound().HostKeys, legacy().HostKeys},
	} {
		*list.into = choose(rt.Value(strings.ToLower(list.keyword)), list.sound, list.legacy)
		if len(*list.into) == 0 {
			return nil, &NeedsOpenSSH{"these " + list.keyword}
		}
	}
	return config, nil
}

// authorityAlgorithms are those with which an authority may have signed a host's certificate.
func authorityAlgorithms(rt *route.Route) []string {
	defaults := []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	return choose(rt.Value("casignaturealgorithms"), defaults, []string{ssh.KeyAlgoRSA})
}

// isTooSmall reports whether a key or certificate is RSA, and below RequiredRSASize.
func isTooSmall(rt *route.Route, key ssh.PublicKey) bool {
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	holder, ok := key.(ssh.CryptoPublicKey)
	if !ok {
		return false
	}
	rsaKey, ok := holder.CryptoPublicKey().(*rsa.PublicKey)
	return ok && rsaKey.N.BitLen() < rt.MinRSABits()
}

// choose applies a list of ssh_config, which replaces the defaults, or with +, -
// or ^ adds to them, takes from them or goes before them.
func choose(setting string, defaults, others []string) []string {
	if setting == "" {
		return defaults
	}
	setting = strings.ReplaceAll(setting, "curve25519-sha256@libssh.org", ssh.KeyExchangeCurve25519)
	patterns := strings.Split(strings.TrimLeft(setting, "+-^"), ",")
	if setting[0] == '-' {
		return slices.DeleteFunc(slices.Clone(defaults), func(name string) bool {
			return route.Matches(patterns, name)
		})
	}
	switch setting[0] {
	case '+':
		patterns = slices.Concat(defaults, patterns)
	case '^':
		patterns = slices.Concat(patterns, defaults)
	}
	var chosen []string
	known := slices.Concat(defaults, others)
	for i := range patterns {
		for _, name := range known {
			if route.Matches(patterns[i:i+1], name) && !slices.Contains(chosen, name) {
				chosen = append(chosen, name)
			}
		}
	}
	return chosen
}
