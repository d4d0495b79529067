package config

import (
	"time"

	"github.com/clusterctl/clusterctl/bmc/pdu"
)

// BMC says how service processors and PDUs are reached.
type BMC struct {
	Credential string            `key:"credential" is:"credential" doc:"The account of the BMCs"`
	Order      []string          `key:"order" default:"redfish ipmi" of:"redfish ipmi" doc:"The protocols to try"`
	BootMode   string            `key:"bootMode" of:"uefi legacy" doc:"The mode to send with a boot override; none if left out"`
	Redfish    Redfish           `key:"redfish" doc:"Redfish"`
	IPMI       IPMI              `key:"ipmi" doc:"IPMI"`
	PDU        PDU               `key:"pdu" doc:"Rack PDUs"`
	Vendors    map[string]Vendor `key:"vendors" doc:"Settings by a node's vendor attribute"`
}

// Redfish holds the settings of that protocol.
type Redfish struct {
	Timeout       time.Duration `key:"timeout" default:"30s" doc:"For one request"`
	MaxConcurrent int           `key:"maxConcurrent" default:"8" doc:"BMCs at once"`
	MinTLSVersion string        `key:"minTlsVersion" default:"1.2" of:"1.0 1.1 1.2 1.3" doc:"The oldest TLS to accept"`
	Auth          string        `key:"auth" default:"basic" of:"basic session" doc:"How to log in: with each request, or with one session"`
	SystemPath    string        `key:"systemPath" is:"remotePath" doc:"The system's resource; discovered if left out"`
	PinStore      string        `key:"pinStore" is:"path" doc:"The file of pinned certificates; in the state directory if left out"`
	Via           string        `key:"via" is:"role" doc:"The role that carries the connections"`
	CAFile        string        `key:"caFile" is:"path" doc:"Verify certificates against these authorities, and pin none"`
}

// IPMI holds the settings of that protocol.
type IPMI struct {
	Via           string        `key:"via" is:"role" doc:"The role on which ipmipower, ipmitool and fping run"`
	Backend       string        `key:"backend" of:"ipmipower ipmitool native" doc:"What speaks IPMI, by default native, or ipmipower if via is set"`
	Driver        string        `key:"driver" of:"lanplus LAN_2_0 lan_2_0 lan LAN" doc:"IPMI 2.0, the default, unless this is lan, which is 1.5"`
	Timeout       time.Duration `key:"timeout" default:"10s" doc:"For one BMC"`
	MaxConcurrent int           `key:"maxConcurrent" default:"8" doc:"BMCs at once"`
	Privilege     string        `key:"privilege" default:"administrator" of:"user operator administrator" doc:"The level that a session asks for"`
	KgCredential  string        `key:"kgCredential" is:"credential" doc:"Its password is the Kg key, as text or as 0x and hexadecimal digits"`
	IPMIPowerPath string        `key:"ipmipowerPath" default:"ipmipower" doc:"The ipmipower program"`
	IPMIToolPath  string        `key:"ipmitoolPath" default:"ipmitool" doc:"The ipmitool program"`
}

// PDU names and reaches rack PDUs.
type PDU struct {
	NameFormat string `key:"nameFormat" doc:"A PDU's name, with two %s: its number and its rack"`
	Domain     string `key:"domain" doc:"The PDUs' domain, or the name of one in domains"`
	User       string `key:"user" is:"user" doc:"The account for ssh"`
	SNMP       SNMP   `key:"snmp" doc:"SNMP"`
}

// SNMP holds the settings of that protocol.
type SNMP struct {
	Version           string            `key:"version" default:"2c" of:"2c 3" doc:"The version of SNMP"`
	Credential        string            `key:"credential" is:"credential" doc:"For 2c, its password is the community"`
	PrivacyCredential string            `key:"privacyCredential" is:"credential" doc:"Its password encrypts version 3"`
	Auth              string            `key:"auth" is:"word" doc:"The authentication protocol of version 3; SHA if left out"`
	Privacy           string            `key:"privacy" is:"word" doc:"The privacy protocol of version 3, or none; AES if left out"`
	OIDs              map[string]string `key:"oids" doc:"OIDs, for PDUs other than APC's"`
	Timeout           time.Duration     `key:"timeout" default:"6s" doc:"For one request"`
	Addresses         map[string]string `key:"addresses" is:"endpoint" doc:"The address of a PDU by its name, with :port if need be; for those not in the DNS"`
}

// Security returns the version and its protocols.
func (s SNMP) Security() pdu.Security {
	return pdu.Security{Version3: s.Version == "3", Auth: s.Auth, Privacy: s.Privacy}
}

// Vendor replaces settings for one make of machine.
type Vendor struct {
	Order         []string `key:"order" of:"redfish ipmi" doc:"The protocols to try"`
	ResetTypes    []string `key:"resetTypes" is:"word" doc:"The reset types that work, whatever the BMC lists"`
	SystemPath    string   `key:"systemPath" is:"remotePath" doc:"The system's resource"`
	MinTLSVersion string   `key:"minTlsVersion" of:"1.0 1.1 1.2 1.3" doc:"The oldest TLS to accept"`
	Credential    string   `key:"credential" is:"credential" doc:"The account of these BMCs"`
	LegacyCiphers bool     `key:"legacyCiphers" doc:"Also accept RSA key exchange"`
	BootMode      string   `key:"bootMode" of:"uefi legacy" doc:"The mode to send with a boot override"`
	Auth          string   `key:"auth" of:"basic session" doc:"How to log in to Redfish"`
	Privilege     string   `key:"privilege" of:"user operator administrator" doc:"The level that an IPMI session asks for"`
	KgCredential  string   `key:"kgCredential" is:"credential" doc:"Its password is the Kg key of IPMI"`
}
