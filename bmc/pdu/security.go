package pdu

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gosnmp/gosnmp"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Security chooses the version of SNMP. The zero value is 2c. Case and hyphens do not
// matter in the names of protocols.
type Security struct {
	Version3 bool
	// Auth is MD5, SHA (if empty), SHA224, SHA256, SHA384 or SHA512.
	Auth string
	// Privacy is DES, AES (if empty), AES192, AES256, Cisco's AES192C or AES256C, or none.
	Privacy string
}

var authProtocols = map[string]gosnmp.SnmpV3AuthProtocol{
	"MD5":    gosnmp.MD5,
	"SHA":    gosnmp.SHA,
	"SHA1":   gosnmp.SHA,
	"SHA224": gosnmp.SHA224,
	"SHA256": gosnmp.SHA256,
	"SHA384": gosnmp.SHA384,
	"SHA512": gosnmp.SHA512,
}

var privacyProtocols = map[string]gosnmp.SnmpV3PrivProtocol{
	"NONE":    gosnmp.NoPriv,
	"DES":     gosnmp.DES,
	"AES":     gosnmp.AES,
	"AES128":  gosnmp.AES,
	"AES192":  gosnmp.AES192,
	"AES256":  gosnmp.AES256,
	"AES192C": gosnmp.AES192C,
	"AES256C": gosnmp.AES256C,
}

// protocolNamed looks a name up among the known protocols. Their kind is for the message.
func protocolNamed[P any](known map[string]P, name, kind string) (P, error) {
	protocol, ok := known[strings.ToUpper(strings.ReplaceAll(name, "-", ""))]
	if !ok {
		names := slices.Sorted(maps.Keys(known))
		return protocol, fault.Errorf(fault.Usage,
			"%q is no %s protocol; use one of %s", name, kind, strings.Join(names, ", "))
	}
	return protocol, nil
}

func (s Security) authProtocol() (gosnmp.SnmpV3AuthProtocol, error) {
	return protocolNamed(authProtocols, cmp.Or(s.Auth, "SHA"), "authentication")
}

func (s Security) privacyProtocol() (gosnmp.SnmpV3PrivProtocol, error) {
	return protocolNamed(privacyProtocols, cmp.Or(s.Privacy, "AES"), "privacy")
}

// Check refuses a protocol that is not known.
func (s Security) Check() error {
	if _, err := s.authProtocol(); err != nil {
		return err
	}
	_, err := s.privacyProtocol()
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
	password := c.Password.Reveal()
	switch {
	case password == "":
		return fault.Errorf(fault.Usage, "the SNMP credential has no password")
	case s.Version3 && c.Username == "":
		return fault.Errorf(fault.Usage, "SNMPv3 needs a user; give the credential a username")
	case !s.Version3 && len(password) > longestCommunity:
		return fault.Errorf(fault.Usage, "an SNMP community has at most %d bytes", longestCommunity)
	default:
		return nil
	}
}

// configure gives an SNMP client its version and its credential. New has checked the protocols.
func (s Security) configure(snmp *gosnmp.GoSNMP, c Credential) {
	if !s.Version3 {
		snmp.Version = gosnmp.Version2c
		snmp.Community = c.Password.Reveal()
		return
	}
	auth, _ := s.authProtocol()
	privacy, _ := s.privacyProtocol()
	user := &gosnmp.UsmSecurityParameters{
		UserName:                 c.Username,
		AuthenticationProtocol:   auth,
		AuthenticationPassphrase: c.Password.Reveal(),
		PrivacyProtocol:          privacy,
	}
	snmp.Version = gosnmp.Version3
	snmp.SecurityModel = gosnmp.UserSecurityModel
	snmp.SecurityParameters = user
	snmp.MsgFlags = gosnmp.AuthNoPriv
	if privacy != gosnmp.NoPriv {
		snmp.MsgFlags = gosnmp.AuthPriv
		user.PrivacyPassphrase = cmp.Or(c.PrivacyPassword.Reveal(), c.Password.Reveal())
	}
}
