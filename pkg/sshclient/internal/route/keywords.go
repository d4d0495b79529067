package route

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// synonyms are former names of keywords, and names that distributions have added.
var synonyms = map[string]string{
	"challengeresponseauthentication": "kbdinteractiveauthentication",
	"dsaauthentication":               "pubkeyauthentication",
	"hostbasedkeytypes":               "hostbasedacceptedalgorithms",
	"identityfile2":                   "identityfile",
	"keepalive":                       "tcpkeepalive",
	"protocolkeepalives":              "serveraliveinterval",
	"pubkeyacceptedkeytypes":          "pubkeyacceptedalgorithms",
	"rsaminsize":                      "requiredrsasize",
	"setuptimeout":                    "connecttimeout",
	"skeyauthentication":              "kbdinteractiveauthentication",
	"smartcarddevice":                 "pkcs11provider",
	"tisauthentication":               "kbdinteractiveauthentication",
}

// A syntax reports whether ssh takes these arguments for a keyword.
type syntax func(args []string) bool

// syntaxOf has every keyword of OpenSSH 10, in lower case. A configuration with any
// other keyword is left to the ssh program, which either knows it or refuses the file.
var syntaxOf = func() map[string]syntax {
	all := map[string]syntax{}
	add := func(s syntax, keywords string) {
		for keyword := range strings.FieldsSeq(strings.ToLower(keywords)) {
			all[keyword] = s
		}
	}

	// The native transport acts on these, or leaves a host to ssh because of them (needs_openssh.go).
	add(oneOf(), `BatchMode CheckHostIP GSSAPIAuthentication GSSAPIDelegateCredentials GSSAPIKeyExchange
		HashKnownHosts HostbasedAuthentication IdentitiesOnly KbdInteractiveAuthentication PasswordAuthentication`)
	add(oneOf("unbound", "host-bound"), "PubkeyAuthentication")
	add(oneOf("always"), "CanonicalizeHostname")
	add(oneOf("ask"), "VerifyHostKeyDNS")
	add(isAddressFamily, "AddressFamily")
	add(isPort, "Port")
	add(isNumber, "ConnectionAttempts RequiredRSASize ServerAliveCountMax")
	add(isTime, "ConnectTimeout ServerAliveInterval")
	add(isWord, `BindAddress BindInterface CASignatureAlgorithms CertificateFile Ciphers ForwardAgent
		HostKeyAlgorithms HostKeyAlias HostName IdentityAgent IdentityFile IgnoreUnknown KexAlgorithms MACs
		PKCS11Provider PreferredAuthentications PubkeyAcceptedAlgorithms RefuseConnection RevokedHostKeys Tag User`)
	add(isFileList, "GlobalKnownHostsFile UserKnownHostsFile")
	add(isList, `CanonicalizePermittedCNAMEs Host Include KnownHostsCommand ProxyCommand ProxyJump SendEnv SetEnv`)
	add(anything, "Match") // parseMatch checks it

	// These would trust more host keys, which neither transport does.
	add(anything, "NoHostAuthenticationForLocalhost StrictHostKeyChecking UpdateHostKeys")

	// These matter only beside a setting or a key that takes the ssh program anyway.
	add(anything, `CanonicalDomains CanonicalizeFallbackLocal CanonicalizeMaxDots EnableSSHKeysign
		GSSAPIClientIdentity GSSAPIKexAlgorithms GSSAPIRenewalForcesRekey GSSAPIServerIdentity GSSAPITrustDns
		HostbasedAcceptedAlgorithms ProxyUseFdpass SecurityKeyProvider`)

	// These change neither the host, the port, the account nor the trust.
	add(anything, `AddKeysToAgent ChannelTimeout ClearAllForwardings Compression ControlMaster ControlPath
		ControlPersist DynamicForward EnableEscapeCommandline EscapeChar ExitOnForwardFailure FingerprintHash
		ForkAfterAuthentication ForwardX11 ForwardX11Timeout ForwardX11Trusted GatewayPorts IPQoS
		KbdInteractiveDevices LocalCommand LocalForward LogLevel LogVerbose NumberOfPasswordPrompts
		ObscureKeystrokeTiming PermitLocalCommand PermitRemoteOpen RekeyLimit RemoteCommand RemoteForward
		RequestTTY SessionType StdinNull StreamLocalBindMask StreamLocalBindUnlink SyslogFacility TCPKeepAlive
		Tunnel TunnelDevice UseKeychain VersionAddendum VisualHostKey WarnWeakCrypto XAuthLocation`)

	// OpenSSH has retired these, and passes over them.
	add(anything, `AFSTokenPassing Cipher CompressionLevel FallBackToRsh GlobalKnownHostsFile2
		KerberosAuthentication KerberosTGTPassing Protocol RhostsAuthentication RhostsRSAAuthentication
		RSAAuthentication UseBlacklistedKeys UsePrivilegedPort UserKnownHostsFile2 UseRoaming UseRsh`)
	return all
}()

func anything([]string) bool { return true }

func isList(args []string) bool { return !slices.Contains(args, "") }

func isWord(args []string) bool { return len(args) == 1 }

func isFileList(args []string) bool {
	return isList(args) && (len(args) == 1 || !slices.ContainsFunc(args, isNone))
}

func isNone(value string) bool { return strings.EqualFold(value, "none") }

// oneOf returns the syntax of a keyword that takes yes, no or one of the further words.
func oneOf(further ...string) syntax {
	words := append([]string{"yes", "no", "true", "false"}, further...)
	return func(args []string) bool {
		return isWord(args) && slices.Contains(words, strings.ToLower(args[0]))
	}
}

func isAddressFamily(args []string) bool {
	return isWord(args) && slices.Contains([]string{"any", "inet", "inet6"}, strings.ToLower(args[0]))
}

func isNumber(args []string) bool {
	n, err := strconv.Atoi(args[0])
	return isWord(args) && err == nil && n >= 0
}

func isPort(args []string) bool {
	n, err := strconv.Atoi(args[0])
	return isWord(args) && (args[0] == "ssh" || err == nil && n >= 1 && n <= 65535)
}

func isTime(args []string) bool {
	_, ok := parseTime(args[0])
	return isWord(args) && (ok || args[0] == "none")
}

var timeUnits = map[byte]time.Duration{
	's': time.Second,
	'm': time.Minute,
	'h': time.Hour,
	'd': 24 * time.Hour,
	'w': 7 * 24 * time.Hour,
}

// parseTime reads a time as ssh writes it, such as 90 or 1m30, or as Go does, since
// the client's own settings may be fractions of a second.
func parseTime(text string) (total time.Duration, ok bool) {
	text = strings.ToLower(text)
	if d, err := time.ParseDuration(text); err == nil {
		return d, d >= 0
	}
	for text != "" {
		rest := strings.TrimLeft(text, "0123456789")
		count, err := strconv.ParseUint(text[:len(text)-len(rest)], 10, 31)
		if err != nil {
			return 0, false
		}
		unit := time.Second
		if rest != "" {
			unit = timeUnits[rest[0]]
			rest = rest[1:]
		}
		if unit == 0 {
			return 0, false
		}
		total += time.Duration(count) * unit
		text = rest
		ok = true
	}
	return total, ok
}
