package dhcp

import (
	"encoding/hex"
	"net"
	"net/netip"
	"strings"
)

type keaParser struct {
	*reader
	subnets subnets[keaScopes]
	classes map[string]keaClass // by name
	// testedClasses are the classes, in order, that set something and that any host may join.
	testedClasses []keaClass
}

func parseKea(r *reader) error {
	values := &keaReader{reader: r}
	root, err := values.document()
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
			r.noteUnreadHosts(v.position, key)
		}
	}
	for _, class := range server.get("client-classes").members {
		p.addClass(class)
	}
	global := keaScopes{keaSettingsOf(server)}
	if err := p.network(server, global); err != nil {
		return err
	}
	for _, network := range server.get("shared-networks").members {
		if err := p.network(network, global.enter(network)); err != nil {
			return err
		}
	}
	// A global reservation inherits from the subnet of its address.
	return p.reservations(server, func(h *Host) keaScopes {
		if scopes, ok := p.subnets.of(h); ok {
			return scopes
		}
		return global
	})
}

func (p *keaParser) addClass(v keaValue) {
	class := keaClass{
		tested:   v.get("test").text != "" || v.get("template-test").text != "",
		settings: keaSettingsOf(v),
	}
	p.classes[v.get("name").text] = class
	if class.tested && !class.settings.isEmpty() {
		p.testedClasses = append(p.testedClasses, class)
	}
}

// network reads the subnets of a shared network or of the server, with their reservations.
func (p *keaParser) network(v keaValue, outer keaScopes) error {
	for _, subnet := range v.get("subnet4").members {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(subnet.get("subnet").text))
		if err != nil {
			return subnet.errorf(`the subnet needs a "subnet" such as "192.0.2.0/24"`)
		}
		scopes := outer.enter(subnet)
		p.subnets.add(prefix, scopes)
		if err := p.reservations(subnet, func(*Host) keaScopes { return scopes }); err != nil {
			return err
		}
	}
	return nil
}

// reservations reads the reservations of a subnet or of the server.
func (p *keaParser) reservations(v keaValue, scopesOf func(*Host) keaScopes) error {
	for _, reservation := range v.get("reservations").members {
		h, err := keaHost(reservation)
		if err != nil {
			return err
		}
		options := p.reservationOptions(reservation, scopesOf(&h))
		options.applyTo(&h)
		p.config.Hosts = append(p.config.Hosts, h)
	}
	return nil
}

// keaHost reads one reservation, apart from its boot options.
func keaHost(v keaValue) (Host, error) {
	h := Host{File: v.file, Line: v.line, HostName: keaOption(v, "host-name", "12")}
	if v.kind != '{' {
		return h, unexpected(v.token, "a reservation in braces")
	}
	for _, member := range v.members {
		if !h.setKeaMember(member) {
			return h, member.errorf("%.80q is no valid %s", member.text, member.key)
		}
	}
	return h, nil
}

// setKeaMember puts one member of a reservation into the host, and reports whether the member is valid.
func (h *Host) setKeaMember(member keaValue) bool {
	switch member.key {
	case "hostname":
		h.Name = strings.TrimSpace(member.text)
	case "ip-address":
		address, err := netip.ParseAddr(member.text)
		if err != nil {
			return member.text == ""
		}
		if !address.IsUnspecified() {
			h.Addresses = []netip.Addr{address}
		}
	case "hw-address":
		mac, valid := keaIdentifier(member.text)
		h.MACs = []net.HardwareAddr{mac}
		return valid
	case "client-id":
		id, valid := keaIdentifier(member.text)
		h.ClientID = id
		return valid
	case "client-classes":
		for _, class := range member.members {
			h.Ignored = h.Ignored || class.text == "DROP"
		}
	}
	return true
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
	if len(text)%2 == 1 {
		text = "0" + text
	}
	id, err := hex.DecodeString(text)
	return id, err == nil && len(id) > 0
}
