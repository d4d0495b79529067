package dhcp

import (
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strings"
)

type keaParser struct {
	*reader
	subnets subnets[keaScopes]
	classes map[string]keaClass
	// testedClasses are those, in order, that set something and that any host may join.
	testedClasses []keaClass
}

type keaClass struct {
	// tested says that clients join it by what they send, not by a reservation.
	tested   bool
	settings keaSettings
}

// keaSettings are what one part of the configuration says about booting.
type keaSettings struct {
	// bootOptions has what applies to every client.
	bootOptions
	// tagged are the boot files of option-data that serve only some classes, in order.
	tagged []keaTaggedFile
}

type keaTaggedFile struct {
	file    string
	classes []string
}

// keaScopes are the subnet, shared network and server around a reservation, the innermost first.
type keaScopes []keaSettings

func (outer keaScopes) around(v keaValue) keaScopes {
	return append(keaScopes{keaSettingsOf(v)}, outer...)
}

func parseKea(r *reader) error {
	root, err := (&keaReader{reader: r}).document()
	if err != nil {
		return err
	}
	server := root.get("Dhcp4")
	if server.kind != '{' {
		return root.errorf(`there is no "Dhcp4" object; name the configuration of kea-dhcp4`)
	}
	p := &keaParser{reader: r, classes: map[string]keaClass{}}
	for _, key := range []string{"hosts-database", "hosts-databases", "config-control"} {
		if v := server.get(key); len(v.members) > 0 {
			r.noteElsewhere(v.position, key)
		}
	}
	for _, class := range server.get("client-classes").members {
		c := keaClass{settings: keaSettingsOf(class)}
		c.tested = class.get("test").text != "" || class.get("template-test").text != ""
		p.classes[class.get("name").text] = c
		if c.tested && !c.settings.isEmpty() {
			p.testedClasses = append(p.testedClasses, c)
		}
	}
	global := keaScopes{}.around(server)
	if err := p.network(server, global); err != nil {
		return err
	}
	for _, network := range server.get("shared-networks").members {
		if err := p.network(network, global.around(network)); err != nil {
			return err
		}
	}
	return p.reservations(server, func(h *Host) keaScopes {
		if scopes, ok := p.subnets.of(h); ok {
			return scopes
		}
		return global
	})
}

func (p *keaParser) network(v keaValue, outer keaScopes) error {
	for _, subnet := range v.get("subnet4").members {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(subnet.get("subnet").text))
		if err != nil {
			return subnet.errorf(`the subnet needs a "subnet" such as "192.0.2.0/24"`)
		}
		scopes := outer.around(subnet)
		p.subnets.add(prefix, scopes)
		if err := p.reservations(subnet, func(*Host) keaScopes { return scopes }); err != nil {
			return err
		}
	}
	return nil
}

func (p *keaParser) reservations(v keaValue, around func(*Host) keaScopes) error {
	for _, reservation := range v.get("reservations").members {
		h, err := keaHost(reservation)
		if err != nil {
			return err
		}
		reserved := keaTexts(reservation.get("client-classes"))
		var outer bootOptions
		for _, scope := range around(&h) {
			outer = outer.over(p.optionsFor(scope, reserved))
		}
		own := p.optionsFor(keaSettingsOf(reservation), reserved)
		classes := p.classOptions(reserved)
		options := own.over(classes).over(outer)
		// A class goes before the subnet in the packet's fields, but not in options.
		options.fileOption = own.fileOption.over(outer.fileOption).over(classes.fileOption)
		options.applyTo(&h)
		p.config.Hosts = append(p.config.Hosts, h)
	}
	return nil
}

func (p *keaParser) classOptions(reserved []string) (options bootOptions) {
	for _, name := range reserved {
		options = options.over(p.optionsFor(p.classes[name].settings, reserved))
	}
	for _, class := range p.testedClasses {
		options = options.over(p.optionsFor(class.settings, reserved).orNothing())
	}
	return options
}

// optionsFor returns the options that a host with the reserved classes may get. The first tagged
// entry that serves one of its classes goes before the entry for all.
func (p *keaParser) optionsFor(s keaSettings, reserved []string) bootOptions {
	var tagged setting
	for _, entry := range s.tagged {
		switch {
		case slices.ContainsFunc(entry.classes, func(class string) bool { return isKeaMember(class, reserved) }):
			tagged = tagged.over(always(entry.file))
		case slices.ContainsFunc(entry.classes, p.dependsOnClient):
			tagged = tagged.over(setting{values: []string{entry.file}})
		}
	}
	options := s.bootOptions
	options.fileOption = tagged.over(options.fileOption)
	return options
}

// isKeaMember reports whether a host that has a reservation is certain to be in a class.
func isKeaMember(class string, reserved []string) bool {
	return class == "ALL" || class == "KNOWN" || slices.Contains(reserved, class)
}

// dependsOnClient reports whether a host may join a class by what it sends. A class that is not
// defined may be one of those that Kea makes itself, such as VENDOR_CLASS_PXEClient.
func (p *keaParser) dependsOnClient(class string) bool {
	if c, defined := p.classes[class]; defined {
		return c.tested
	}
	return class != "UNKNOWN"
}

func keaSettingsOf(v keaValue) (s keaSettings) {
	if file := v.get("boot-file-name").text; file != "" {
		s.file = always(file)
	}
	if server := v.get("next-server").text; server != "" && server != "0.0.0.0" {
		s.nextServer = always(server)
	}
	if file := keaOption(v, "boot-file-name", "67"); file != "" {
		s.fileOption = always(file)
	}
	for _, option := range v.get("option-data").members {
		classes := keaTexts(option.get("client-classes"))
		if isKeaOption(option, "boot-file-name", "67") && len(classes) > 0 {
			s.tagged = append(s.tagged, keaTaggedFile{file: option.get("data").text, classes: classes})
		}
	}
	return s
}

func (s keaSettings) isEmpty() bool {
	return len(s.file.values)+len(s.fileOption.values)+len(s.nextServer.values)+len(s.tagged) == 0
}

// keaOption returns the data of the option's entry that serves every client, or nothing.
func keaOption(v keaValue, name, code string) string {
	for _, option := range v.get("option-data").members {
		if isKeaOption(option, name, code) && len(option.get("client-classes").members) == 0 {
			return option.get("data").text
		}
	}
	return ""
}

func isKeaOption(option keaValue, name, code string) bool {
	space := option.get("space").text
	return (space == "" || space == "dhcp4") && (option.get("name").text == name || option.get("code").text == code)
}

func keaTexts(list keaValue) (texts []string) {
	for _, member := range list.members {
		texts = append(texts, member.text)
	}
	return texts
}

func keaHost(v keaValue) (Host, error) {
	h := Host{File: v.file, Line: v.line, HostName: keaOption(v, "host-name", "12")}
	if v.kind != '{' {
		return h, unexpected(v.token, "a reservation in braces")
	}
	for _, member := range v.members {
		ok := true
		switch member.key {
		case "hostname":
			h.Name = strings.TrimSpace(member.text)
		case "ip-address":
			address, err := netip.ParseAddr(member.text)
			ok = err == nil || member.text == ""
			if err == nil && !address.IsUnspecified() {
				h.Addresses = []netip.Addr{address}
			}
		case "hw-address":
			h.MACs = make([]net.HardwareAddr, 1)
			h.MACs[0], ok = keaIdentifier(member.text)
		case "client-id":
			h.ClientID, ok = keaIdentifier(member.text)
		case "client-classes":
			for _, class := range member.members {
				h.Ignored = h.Ignored || class.text == "DROP"
			}
		}
		if !ok {
			return h, member.errorf("%.80q is no valid %s", member.text, member.key)
		}
	}
	return h, nil
}

// keaIdentifier reads 1:2:ab, 01 02 ab, 0x0102ab or 'text'.
func keaIdentifier(text string) ([]byte, bool) {
	if len(text) > 2 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return []byte(text[1 : len(text)-1]), true
	}
	if strings.ContainsAny(text, ": ") {
		return parseOctets(text, ": ")
	}
	text = strings.TrimPrefix(text, "0x")
	id, err := hex.DecodeString(strings.Repeat("0", len(text)%2) + text)
	return id, err == nil && len(id) > 0
}
