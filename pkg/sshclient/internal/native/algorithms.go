package native

import (
	"crypto/rsa"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// modern returns the algorithms that are offered unless settings say otherwise.
var modern = sync.OnceValue(func() ssh.Algorithms {
	algorithms := ssh.SupportedAlgorithms()
	slices.SortStableFunc(algorithms.HostKeys, func(a, b string) int { return hostKeyRank(a) - hostKeyRank(b) })
	return algorithms
})

// hostKeyRank orders host key algorithms as OpenSSH does, so that both transports see the same key.
func hostKeyRank(algorithm string) int {
	return slices.IndexFunc([]string{"ed25519", "ecdsa", "rsa"}, func(family string) bool {
		return strings.Contains(algorithm, family)
	})
}

// legacy returns the algorithms that are offered only if a setting names them.
var legacy = sync.OnceValue(ssh.InsecureAlgorithms)

// configFor returns the library's configuration with the route's account and algorithms.
func configFor(rt *route.Route) (*ssh.ClientConfig, error) {
	config := &ssh.ClientConfig{User: rt.User}
	config.KeyExchanges = choose(rt.Value("kexalgorithms"), modern().KeyExchanges, legacy().KeyExchanges)
	config.Ciphers = choose(rt.Value("ciphers"), modern().Ciphers, legacy().Ciphers)
	config.MACs = choose(rt.Value("macs"), modern().MACs, legacy().MACs)
	config.HostKeyAlgorithms = choose(rt.Value("hostkeyalgorithms"), modern().HostKeys, legacy().HostKeys)
	switch {
	case len(config.KeyExchanges) == 0:
		return nil, &NeedsOpenSSH{Reason: "these KexAlgorithms"}
	case len(config.Ciphers) == 0:
		return nil, &NeedsOpenSSH{Reason: "these Ciphers"}
	case len(config.MACs) == 0:
		return nil, &NeedsOpenSSH{Reason: "these MACs"}
	case len(config.HostKeyAlgorithms) == 0:
		return nil, &NeedsOpenSSH{Reason: "these HostKeyAlgorithms"}
	}
	return config, nil
}

// signatureAlgorithms returns the algorithms with which a user's key may sign.
func signatureAlgorithms(rt *route.Route, key ssh.PublicKey) []string {
	setting := strings.ReplaceAll(rt.Value("pubkeyacceptedalgorithms"), "-cert-v01@openssh.com", "")
	keyType := plainKey(key).Type()
	if keyType == ssh.KeyAlgoRSA {
		return choose(setting, []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}, []string{ssh.KeyAlgoRSA})
	}
	return choose(setting, []string{keyType}, nil)
}

// plainKey returns the key in a certificate, and any other key as it is.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

// authorityAlgorithms returns the algorithms with which an authority may have signed a host's certificate.
func authorityAlgorithms(rt *route.Route) []string {
	defaults := []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	return choose(rt.Value("casignaturealgorithms"), defaults, []string{ssh.KeyAlgoRSA})
}

// isTooSmall reports whether a key or certificate is RSA, and below RequiredRSASize.
func isTooSmall(rt *route.Route, key ssh.PublicKey) bool {
	holder, ok := plainKey(key).(ssh.CryptoPublicKey)
	if !ok {
		return false
	}
	rsaKey, ok := holder.CryptoPublicKey().(*rsa.PublicKey)
	return ok && rsaKey.N.BitLen() < rt.MinRSABits()
}

// choose applies an algorithm list of ssh_config. The list replaces the defaults. With a
// leading + it follows them, with ^ it goes before them, and with - it is taken from them.
// The others are the algorithms that the list may name besides the defaults.
func choose(setting string, defaults, others []string) []string {
	if setting == "" {
		return defaults
	}
	setting = strings.ReplaceAll(setting, "curve25519-sha256@libssh.org", ssh.KeyExchangeCurve25519)
	patterns := strings.Split(strings.TrimLeft(setting, "+-^"), ",")
	switch setting[0] {
	case '-':
		return slices.DeleteFunc(slices.Clone(defaults), func(name string) bool {
			return route.Matches(patterns, name)
		})
	case '+':
		patterns = slices.Concat(defaults, patterns)
	case '^':
		patterns = slices.Concat(patterns, defaults)
	}
	var chosen []string
	known := slices.Concat(defaults, others)
	for _, pattern := range patterns {
		for _, name := range known {
			if route.Matches([]string{pattern}, name) && !slices.Contains(chosen, name) {
				chosen = append(chosen, name)
			}
		}
	}
	return chosen
}

// ordersAlgorithms reports whether an algorithm list of ssh_config decides what comes first.
func ordersAlgorithms(setting string) bool {
	return setting != "" && setting[0] != '+' && setting[0] != '-'
}
