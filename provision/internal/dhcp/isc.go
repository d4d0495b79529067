package dhcp

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// A scope is a block of dhcpd.conf. What it sets applies to all of it, also to
// the hosts that stand before the setting.
type scope struct {
	parent *scope
	bootOptions
	host *Host // nil outside a host's own block
	// booting is allow, deny or ignore, or empty where the scope around decides.
	booting string
}

func (s *scope) deniesBooting() bool {
	for s != nil && s.booting == "" {
		s = s.parent
	}
	return s != nil && s.booting != "allow"
}

func (s *scope) encloses(inner *scope) bool {
	for inner != nil && inner != s {
		inner = inner.parent
	}
	return inner != nil
}

type iscParser struct {
	*reader
	hosts   []*scope
	subnets subnets[*scope]
	groups  map[string]*scope
	classes bootOptions
	nesting int
	words   []token // reused for each statement
}

func parseISC(r *reader) error {
	p := &iscParser{reader: r, groups: map[string]*scope{}}
	global := &scope{}
	if err := p.include(r.root, position{}, global); err != nil {
		return err
	}
	r.config.Hosts = make([]Host, len(p.hosts))
	for i, s := range p.hosts {
		p.inherited(s, global).applyTo(s.host)
		s.host.Ignored = s.deniesBooting()
		r.config.Hosts[i] = *s.host
	}
	return nil
}

// inherited goes outwards as dhcpd does: the host and its groups, then classes,
// and then the subnet of its address, wherever the host was declared.
func (p *iscParser) inherited(s, global *scope) (options bootOptions) {
	subnet, ok := p.subnets.of(s.host)
	if !ok {
		subnet = global
	}
	for ; !s.encloses(subnet); s = s.parent {
		options = options.over(s.bootOptions)
	}
	for options = options.over(p.classes); subnet != nil; subnet = subnet.parent {
		options = options.over(subnet.bootOptions)
	}
	return options
}

func (p *iscParser) include(name string, from position, in *scope) error {
	file, err := p.enter(name, from)
	if err != nil {
		return err
	}
	defer p.leave()
	return p.statements(newScanner(name, file.Text), in, nil)
}

// statements reads to the brace that closes opened, or to the end if that is nil.
func (p *iscParser) statements(s *scanner, in *scope, opened *position) error {
	for {
		words, end, err := p.statement(s)
		switch {
		case err != nil:
		case end.kind == ';' && len(words) > 0:
			err = p.parameter(words, in)
		case end.kind == '{' && len(words) > 0:
			err = p.declaration(s, words, in)
		case end.kind == ';':
		case len(words) > 0:
			err = words[0].errorf("the statement %.40q does not end with a semicolon", words[0].text)
		case end.kind == tokenEnd && opened != nil:
			err = opened.errorf("the block that begins here is never closed")
		case end.kind == tokenEnd, end.kind == '}' && opened != nil:
			return nil
		default:
			err = end.errorf("this %s belongs to no declaration", end.text)
		}
		if err != nil {
			return err
		}
	}
}

// statement returns the tokens up to a semicolon or a brace. They are valid
// until the next call.
func (p *iscParser) statement(s *scanner) (words []token, end token, err error) {
	const maxWords = 100_000
	p.words = p.words[:0]
	for records := 0; len(p.words) < maxWords; p.words = append(p.words, end) {
		end, err = s.iscToken()
		switch {
		// The definition of an option has braces of its own.
		case end.kind == '{' && len(p.words) > 0 && p.words[0].is("option"):
			records++
		case end.kind == '}' && records > 0:
			records--
		case err != nil, end.kind == tokenEnd, end.kind == ';', end.kind == '{', end.kind == '}':
			return p.words, end, err
		}
	}
	return nil, end, p.words[0].errorf("the statement has more than %d words", maxWords)
}

func (p *iscParser) block(s *scanner, at position, parent *scope, host *Host) (*scope, error) {
	p.nesting++
	if p.nesting > maxNesting {
		return nil, at.errorf("blocks are nested more than %d deep", maxNesting)
	}
	inner := &scope{parent: parent, host: host}
	err := p.statements(s, inner, &at)
	p.nesting--
	return inner, err
}

func (p *iscParser) declaration(s *scanner, words []token, in *scope) error {
	keyword := strings.ToLower(words[0].text)
	at := words[0].position
	var name string
	var host *Host
	var prefix netip.Prefix
	if len(words) == 2 {
		name = words[1].text
	}
	switch keyword {
	case "if":
		return p.conditional(s, at, in)
	case "host":
		if name == "" {
			return at.errorf("a host declaration needs one name")
		}
		host = &Host{Name: name, File: at.file, Line: at.line}
	case "subnet", "subnet6":
		prefix = iscPrefix(words[1:])
		if !prefix.IsValid() {
			return at.errorf("a subnet is declared as: subnet ADDRESS netmask MASK")
		}
	default:
		if words[0].kind != tokenWord || keyword[0] < 'a' || keyword[0] > 'z' {
			return at.errorf("no declaration begins with %.40q", words[0].text)
		}
		if len(words) > 2 && words[len(words)-2].is("host") {
			return at.errorf("the statement %.40q does not end with a semicolon", words[0].text)
		}
	}
	inner, err := p.block(s, at, in, host)
	if err != nil {
		return err
	}
	switch keyword {
	case "host":
		p.hosts = append(p.hosts, inner)
	case "subnet", "subnet6":
		p.subnets.add(prefix, inner)
	case "group":
		p.groups[name] = inner
	case "class", "subclass":
		p.classes = p.classes.or(inner.bootOptions)
	case "switch":
		in.bootOptions = inner.orNothing().over(in.bootOptions)
	}
	return nil
}

// conditional reads an if with all its branches.
func (p *iscParser) conditional(s *scanner, at position, in *scope) error {
	branch, err := p.block(s, at, in, nil)
	if err != nil {
		return err
	}
	options := branch.bootOptions
	for exhaustive := false; !exhaustive; {
		ahead := *s
		if next, _ := ahead.iscToken(); !next.is("else") && !next.is("elsif") {
			options = options.orNothing()
			break
		}
		words, end, err := p.statement(s)
		if err == nil && end.kind != '{' {
			err = end.errorf("a block must follow %s", words[0].text)
		}
		if err != nil {
			return err
		}
		exhaustive = len(words) == 1
		branch, err = p.block(s, end.position, in, nil)
		if err != nil {
			return err
		}
		options = options.or(branch.bootOptions)
	}
	in.bootOptions = options.over(in.bootOptions)
	return nil
}

func iscPrefix(words []token) netip.Prefix {
	if len(words) == 1 {
		prefix, _ := netip.ParsePrefix(words[0].text)
		return prefix
	}
	if len(words) != 3 || !words[1].is("netmask") {
		return netip.Prefix{}
	}
	address, _ := netip.ParseAddr(words[0].text)
	mask, _ := netip.ParseAddr(words[2].text)
	ones, bits := net.IPMask(mask.AsSlice()).Size()
	if bits == 0 {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(address, ones)
}

func (p *iscParser) parameter(words []token, in *scope) error {
	// The labels of a switch stand before its statements. Each is a possibility.
	labelled := words[0].isLabel()
	if labelled {
		words = withoutLabels(words)
	}
	if len(words) > 2 && (words[0].is("option") || words[0].is("supersede")) {
		words[1].text, words = "option "+words[1].text, words[1:]
	}
	if len(words) < 2 {
		return nil
	}
	keyword := strings.ToLower(words[0].text)
	at := words[0].position
	values := words[1:]
	if in.host != nil && slices.ContainsFunc(values[1:], func(t token) bool {
		return t.is("fixed-address")
	}) && keyword != "hardware" {
		return at.errorf("the statement %.40q does not end with a semicolon", keyword)
	}
	computed := values[0].kind == '=' && len(values) > 1
	if computed {
		values = values[1:]
	}
	var set bootOptions
	switch keyword {
	case "include":
		if len(values) != 1 || values[0].kind != tokenString {
			return at.errorf("include takes one path, in quotes")
		}
		return p.include(resolve(p.root, values[0].text), at, in)
	case "ldap-server":
		p.noteElsewhere(at, keyword)
	case "filename":
		set.file = always(iscValue(values))
	case "option bootfile-name":
		set.fileOption = always(iscValue(values))
	case "next-server":
		set.nextServer = always(iscValue(values))
	case "allow", "deny", "ignore":
		if values[0].is("booting") {
			in.booting = keyword
		}
	default:
		if in.host != nil {
			return p.hostParameter(keyword, at, values, in)
		}
	}
	if len(values) > 1 && !computed && values[1].kind != '(' && keyword == "filename" {
		return at.errorf("the statement %q does not end with a semicolon", keyword)
	}
	if labelled {
		set = set.orNothing()
	}
	in.bootOptions = set.over(in.bootOptions)
	return nil
}

func (t token) isLabel() bool { return t.is("case") || t.is("default") || t.is("default:") }

func withoutLabels(words []token) []token {
	for len(words) > 0 && words[0].isLabel() {
		end := slices.IndexFunc(words, func(t token) bool {
			return t.kind == tokenWord && strings.HasSuffix(t.text, ":")
		})
		if end < 0 {
			break
		}
		words = words[end+1:]
	}
	return words
}

// iscValue returns a plain value, or else the expression that the server computes.
func iscValue(values []token) string {
	if len(values) == 1 {
		return values[0].text
	}
	var text strings.Builder
	for i, t := range values {
		if i > 0 && t.kind != ',' && t.kind != ')' && t.kind != '(' && values[i-1].kind != '(' {
			text.WriteByte(' ')
		}
		if t.kind == tokenString {
			t.text = `"` + t.text + `"`
		}
		text.WriteString(t.text)
	}
	return text.String()
}

func (p *iscParser) hostParameter(keyword string, at position, values []token, in *scope) error {
	h := in.host
	last := values[len(values)-1]
	switch keyword {
	case "hardware":
		mac, ok := parseOctets(last.text, ":")
		if !ok || len(values) != 2 {
			return at.errorf("hardware takes a type and an address, then a semicolon: hardware ethernet 02:00:5e:10:00:01;")
		}
		h.MACs = []net.HardwareAddr{mac}
	case "fixed-address", "fixed-address6":
		return h.addISCAddresses(values)
	case "option dhcp-client-identifier", "uid":
		id, ok := parseOctets(last.text, ":")
		if last.kind == tokenString {
			id = []byte(last.text)
			ok = true
		}
		if !ok || len(values) != 1 {
			return at.errorf("a client identifier is a string, or bytes in hexadecimal with colons, then a semicolon")
		}
		h.ClientID = id
	case "option host-name":
		h.HostName = iscValue(values)
	case "group":
		group := p.groups[last.text]
		if group == nil || in.encloses(group) {
			return at.errorf("no group named %.40q is declared before this host", last.text)
		}
		in.parent = group
	}
	return nil
}

func (h *Host) addISCAddresses(values []token) error {
	for i, t := range values {
		address, err := netip.ParseAddr(t.text)
		switch {
		case (t.kind == ',') != (i%2 == 1):
			return values[0].errorf("fixed-address takes addresses with commas between them, then a semicolon")
		case t.kind == ',':
		case err == nil:
			h.Addresses = append(h.Addresses, address)
		case strings.Trim(t.text, "0123456789.") != "":
			h.AddressNames = append(h.AddressNames, t.text)
		default:
			address, err = netip.ParseAddr(withoutPadding(t.text))
			if err != nil {
				return t.errorf("%.40q is not an IP address", t.text)
			}
			h.Addresses = append(h.Addresses, address)
		}
	}
	return nil
}

// withoutPadding turns 192.000.002.010 into 192.0.2.10, as dhcpd reads it.
func withoutPadding(address string) string {
	parts := strings.Split(address, ".")
	for i, part := range parts {
		for len(part) > 1 && part[0] == '0' {
			part = part[1:]
		}
		parts[i] = part
	}
	return strings.Join(parts, ".")
}
