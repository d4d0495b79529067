package dhcp

import (
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

type dnsmasqParser struct {
	*reader
	rules []bootRule
	// hostTags has the tags that each of the hosts sets.
	hostTags [][]string
	// setByHosts has the tags that any host line sets.
	setByHosts map[string]bool
	// setByClients has the tags that are set by what a client sends, or by where it is.
	setByClients map[string]bool
}

func parseDnsmasq(r *reader) error {
	p := &dnsmasqParser{reader: r, setByHosts: map[string]bool{}, setByClients: map[string]bool{}}
	// These are the suffixes that Debian's service passes for /etc/dnsmasq.d.
	barred := []string{".dpkg-dist", ".dpkg-old", ".dpkg-new"}
	if err := p.include(r.root, position{}, optionsFile, barred); err != nil {
		return err
	}
	p.applyRules()
	return nil
}

// include reads a file, or those files of a directory that the suffixes allow.
func (p *dnsmasqParser) include(name string, from position, kind dnsmasqFileKind, suffixes []string) error {
	// dnsmasq reads a file once, however often it is named. A file that is still open is a circle.
	if p.seen[name] && !slices.Contains(p.open, name) {
		return nil
	}
	file, err := p.enter(name, from)
	if err != nil {
		return err
	}
	defer p.leave()
	for _, entry := range file.Entries {
		if !dnsmasqReads(path.Base(entry), suffixes) {
			continue
		}
		if err := p.include(entry, from, kind, nil); err != nil {
			return err
		}
	}
	for line := range dnsmasqLines(file.Text, kind) {
		if err := p.option(line, position{file: name, line: line.number}); err != nil {
			return err
		}
	}
	return nil
}

// option reads one line.
func (p *dnsmasqParser) option(line dnsmasqLine, at position) error {
	if kind, ok := line.includes(); ok {
		return p.include(includePath(p.root, line.fields[0]), at, kind, line.fields[1:])
	}
	switch line.name {
	case "", "dhcp-host":
		return p.host(line.fields, at)
	case "dhcp-boot":
		p.boot(line.fields)
	case "dhcp-option", "dhcp-option-force":
		p.dhcpOption(line.fields)
	case "read-ethers", "conf-script":
		p.noteUnreadHosts(at, line.name)
	default:
		for _, field := range line.fields {
			if tag, ok := strings.CutPrefix(field, "set:"); ok {
				p.setByClients[tag] = true
			}
		}
	}
	return nil
}

// boot reads dhcp-boot=[TAGS,]FILE[,SERVER NAME[,SERVER ADDRESS]].
func (p *dnsmasqParser) boot(fields []string) {
	tags, values := cutTags(fields)
	values = append(values, "", "", "") // for those that are left out
	options := bootOptions{file: always(values[0]), nextServer: always(values[2])}
	p.rules = append(p.rules, bootRule{tags: tags, bootOptions: options})
}

// dhcpOption reads dhcp-option=[TAGS,]OPTION,VALUE. Only the boot file is of interest.
func (p *dnsmasqParser) dhcpOption(fields []string) {
	tags, values := cutTags(fields)
	if len(values) == 2 && (values[0] == "67" || values[0] == "option:bootfile-name") {
		options := bootOptions{fileOption: always(values[1])}
		p.rules = append(p.rules, bootRule{tags: tags, bootOptions: options})
	}
}

// cutTags splits the leading tag:NAME and net:NAME fields from the rest.
func cutTags(fields []string) (tags, rest []string) {
	for len(fields) > 0 && (strings.HasPrefix(fields[0], "tag:") || strings.HasPrefix(fields[0], "net:")) {
		tags = append(tags, fields[0][len("tag:"):])
		fields = fields[1:]
	}
	return tags, fields
}

// A dnsmasqHost is what one dhcp-host line says.
type dnsmasqHost struct {
	Host
	tags []string
}

// host reads the fields of dhcp-host.
func (p *dnsmasqParser) host(fields []string, at position) error {
	h := dnsmasqHost{Host: Host{File: at.file, Line: at.line}}
	for _, field := range fields {
		if !p.hostField(&h, field, at) {
			return at.errorf("%.80q is no address, identifier or name of a host", field)
		}
	}
	for _, tag := range h.tags {
		p.setByHosts[tag] = true
	}
	p.config.Hosts = append(p.config.Hosts, h.Host)
	p.hostTags = append(p.hostTags, h.tags)
	return nil
}

// nearlyAnAddress matches a mistyped IPv4 address, and a MAC with dashes.
var nearlyAnAddress = regexp.MustCompile(`^(\d+(\.\d+){3}|[[:xdigit:]]{2}(-[[:xdigit:]]{2}){5})$`)

// hostField puts one field into the host, and reports whether the field is valid. Fields come in
// any order, so they are told apart by their looks.
func (p *dnsmasqParser) hostField(h *dnsmasqHost, field string, at position) bool {
	prefix, value, hasColon := strings.Cut(field, ":")
	address, _ := netip.ParseAddr(field)
	switch {
	case field == "", field == "id:*", hasColon && prefix == "tag", isLeaseTime(field):
	case field == "ignore":
		h.Ignored = true
	case hasColon && (prefix == "set" || prefix == "net"):
		h.tags = append(h.tags, value)
	case hasColon && strings.EqualFold(prefix, "id"):
		id, valid := dnsmasqClientID(value)
		h.ClientID = id
		return valid
	case address.Is4():
		h.Addresses = append(h.Addresses, address)
	case field[0] == '[':
		text, _, _ := strings.Cut(strings.Trim(field, "[]"), "/")
		v6, err := netip.ParseAddr(text)
		h.Addresses = append(h.Addresses, v6)
		return err == nil
	case hasColon && strings.Contains(field, "*"): // a pattern stands for no single machine
	case hasColon:
		afterType := strings.IndexByte(prefix, '-') + 1 // a hardware type may stand before a dash
		mac, valid := parseOctets(field[afterType:], ":")
		h.MACs = append(h.MACs, mac)
		return valid
	default:
		h.Name = field
		if nearlyAnAddress.MatchString(field) {
			p.note(at, "dnsmasq takes %s for a host name, and not for an address", field)
		}
		return !strings.ContainsAny(field, " \t=;")
	}
	return true
}

// dnsmasqClientID reads an identifier, which is hexadecimal if it has colons, and else text.
func dnsmasqClientID(text string) ([]byte, bool) {
	if strings.Contains(text, ":") {
		return parseOctets(text, ":")
	}
	return []byte(text), true
}

// isLeaseTime reports whether a field is infinite, or a number with at most a unit: 3600, 12h.
func isLeaseTime(field string) bool {
	if field == "infinite" {
		return true
	}
	unit := strings.TrimLeft(field, "0123456789")
	hasNumber := len(unit) < len(field)
	return hasNumber && len(unit) <= 1 && strings.Contains("smhdwSMHDW", unit)
}
