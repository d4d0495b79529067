package dhcp

import (
	"encoding/hex"
	"net"
	"net/netip"
	"strings"
)

type keaParser struct {
	*reader
	subnets subnets[bootOptions]
	classes []keaClass
}

type keaClass struct {
	name string
	// tested says that clients join it by what they send, not by a reservation.
	tested bool
	bootOptions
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
	p := &keaParser{reader: r}
	for _, key := range []string{"hosts-database", "hosts-databases", "config-control"} {
		if v := server.get(key); len(v.members) > 0 {
			r.noteElsewhere(v.position, key)
		}
	}
	for _, class := range server.get("client-classes").members {
		if o := keaOptions(class); len(o.file.values)+len(o.fileOption.values)+len(o.nextServer.values) > 0 {
			p.classes = append(p.classes, keaClass{class.get("name").text, class.get("test").text != "", o})
		}
	}
	global := keaOptions(server)
	if err := p.network(server, global); err != nil {
		return err
	}
	for _, network := range server.get("shared-networks").members {
		if err := p.network(network, keaOptions(network).over(global)); err != nil {
			return err
		}
	}
	return p.reservations(server, func(h *Host) bootOptions {
		if options, ok := p.subnets.of(h); ok {
			return options
		}
		return global
	})
}

func (p *keaParser) network(v keaValue, outer bootOptions) error {
	for _, subnet := range v.get("subnet4").members {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(subnet.get("subnet").text))
		if err != nil {
			return subnet.errorf(`the subnet needs a "subnet" such as "192.0.2.0/24"`)
		}
		options := keaOptions(subnet).over(outer)
		p.subnets.add(prefix, options)
		if err := p.reservations(subnet, func(*Host) bootOptions { return options }); err != nil {
			return err
		}
	}
	return nil
}

func (p *keaParser) reservations(v keaValue, around func(*Host) bootOptions) error {
	for _, reservation := range v.get("reservations").members {
		h, err := keaHost(reservation)
		if err != nil {
			return err
		}
		own, classes, outer := keaOptions(reservation), p.classOptions(reservation.get("client-classes")), around(&h)
		options := own.over(classes).over(outer)
		// A class goes before the subnet in the packet's fields, but not in options.
		if options.fileOption = own.fileOption.over(outer.fileOption); !options.fileOption.certain {
			options.fileOption = classes.fileOption
		}
		options.applyTo(&h)
		p.config.Hosts = append(p.config.Hosts, h)
	}
	return nil
}

func (p *keaParser) classOptions(reserved keaValue) (options bootOptions) {
	for _, name := range reserved.members {
		for _, class := range p.classes {
			if class.name == name.text {
				options = options.over(class.bootOptions)
			}
		}
	}
	for _, class := range p.classes {
		if class.tested {
			options = options.over(class.orNothing())
		}
	}
	return options
}

func keaOptions(v keaValue) (o bootOptions) {
	if file := v.get("boot-file-name").text; file != "" {
		o.file = always(file)
	}
	if server := v.get("next-server").text; server != "" && server != "0.0.0.0" {
		o.nextServer = always(server)
	}
	if file := keaOption(v, "boot-file-name", "67"); file != "" {
		o.fileOption = always(file)
	}
	return o
}

func keaOption(v keaValue, name, code string) string {
	for _, option := range v.get("option-data").members {
		space := option.get("space").text
		if (space == "" || space == "dhcp4") && (option.get("name").text == name || option.get("code").text == code) {
			return option.get("data").text
		}
	}
	return ""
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
			if ok = err == nil || member.text == ""; err == nil && !address.IsUnspecified() {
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
