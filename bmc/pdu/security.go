package pdu

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gosnmp/gosnmp"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Security chooses the version of SNMP. The zero value is 2c.
type Security struct {
	Version3 bool
	// Auth is MD5, SHA (if empty), SHA224, SHA256, SHA384 or SHA512. Privacy is DES,
	// AES (if empty), AES192, AES256, Cisco's AES192C or AES256C, or none. Case and
	// hyphens do not matter.
	Auth, Privacy string
}

var (
	authProtocols = map[string]gosnmp.SnmpV3AuthProtocol{
		"MD5": gosnmp.MD5, "SHA": gosnmp.SHA, "SHA1": gosnmp.SHA,
		"SHA224": gosnmp.SHA224, "SHA256": gosnmp.SHA256, "SHA384": gosnmp.SHA384, "SHA512": gosnmp.SHA512,
	}
	privacyProtocols = map[string]gosnmp.SnmpV3PrivProtocol{
		"NONE": gosnmp.NoPriv, "DES": gosnmp.DES, "AES": gosnmp.AES, "AES128": gosnmp.AES,
		"AES192": gosnmp.AES192, "AES256": gosnmp.AES256, "AES192C": gosnmp.AES192C, "AES256C": gosnmp.AES256C,
	}
)

func protocolNamed[P any](known map[string]P, name, kind string) (P, error) {
	protocol, ok := known[strings.ToUpper(strings.ReplaceAll(name, "-", ""))]
	if !ok {
		return protocol, fault.Errorf(fault.Usage, "%q is no %s protocol; use one of %s", name, kind, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	return protocol, nil
}

func (s Security) protocols() (gosnmp.SnmpV3AuthProtocol, gosnmp.SnmpV3PrivProtocol, error) {
	auth, authErr := protocolNamed(authProtocols, cmp.Or(s.Auth, "SHA"), "authentication")
	privacy, privacyErr := protocolNamed(privacyProtocols, cmp.Or(s.Privacy, "AES"), "privacy")
	return auth, privacy, cmp.Or(authErr, privacyErr)
}

// Check refuses a protocol that is not known.
func (s Security) Check() error {
	_, _, err := s.protocols()
	return err
}

func (s Security) version() string {
	if s.Version3 {
		return "SNMPv3"
	}
	return "SNMPv2c"
}

// checkCredential refuses what would only show as a PDU that does not answer.
func (s Security) checkCredential(c Credential) error {
	const longestCommunity = 127 // gosnmp writes its length in one byte
	switch length := len(c.Password.Reveal()); {
	case length == 0:
		return fault.Errorf(fault.Usage, "the SNMP credential has no password")
	case s.Version3 && c.Username == "":
		return fault.Errorf(fault.Usage, "SNMPv3 needs a user; give the credential a username")
	case !s.Version3 && length > longestCommunity:
		return fault.Errorf(fault.Usage, "an SNMP community has at most %d bytes", longestCommunity)
	}
	return nil
}

func (s Security) apply(snmp *gosnmp.GoSNMP, c Credential) {
	if !s.Version3 {
		snmp.Version, snmp.Community = gosnmp.Version2c, c.Password.Reveal()
		return
	}
	auth, privacy, _ := s.protocols() // New has checked them
	user := &gosnmp.UsmSecurityParameters{
		UserName: c.Username, AuthenticationProtocol: auth, AuthenticationPassphrase: c.Password.Reveal(), PrivacyProtocol: privacy,
	}
	snmp.Version, snmp.SecurityModel, snmp.SecurityParameters, snmp.MsgFlags = gosnmp.Version3, gosnmp.UserSecurityModel, user, gosnmp.AuthNoPriv
	if privacy != gosnmp.NoPriv {
		snmp.MsgFlags, user.PrivacyPassphrase = gosnmp.AuthPriv, cmp.Or(c.PrivacyPassword.Reveal(), c.Password.Reveal())
	}
}
