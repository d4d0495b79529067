package dhcp

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// An iscParameter is a statement that ends in a semicolon.
type iscParameter struct {
	position
	// keyword is in lower case. For an option it is "option NAME".
	keyword string
	// values has at least one token.
	values []token
	// computed says that an equals sign stands before the values, which are thus an expression.
	computed bool
	// conditional says that the statement follows a label of a switch, and so may not apply.
	conditional bool
}

// splitParameter splits a statement into its keyword and its values. It reports false for a
// statement without values.
func splitParameter(words []token) (iscParameter, bool) {
	conditional := words[0].isLabel()
	words = withoutLabels(words)
	prefix := ""
	if len(words) > 2 && (words[0].is("option") || words[0].is("supersede")) {
		prefix = "option "
		words = words[1:]
	}
	if len(words) < 2 {
		return iscParameter{}, false
	}
	param := iscParameter{
		position:    words[0].position,
		keyword:     prefix + strings.ToLower(words[0].text),
		values:      words[1:],
		conditional: conditional,
	}
	if param.values[0].kind == '=' && len(param.values) > 1 {
		param.computed = true
		param.values = param.values[1:]
	}
	return param, true
}

// swallowsAddress reports whether the statement has run on into a fixed-address for lack of its
// semicolon. The statement hardware is left to its own check, which has the better message.
func (param iscParameter) swallowsAddress() bool {
	rest := param.values[1:]
	if param.computed {
		rest = param.values
	}
	isAddress := func(t token) bool { return t.is("fixed-address") }
	return param.keyword != "hardware" && slices.ContainsFunc(rest, isAddress)
}

// isOneValue reports whether the values are a single token, a call or a computed expression.
func (param iscParameter) isOneValue() bool {
	return len(param.values) == 1 || param.computed || param.values[1].kind == '('
}

// parameter reads a statement that ends in a semicolon into its scope.
func (p *iscParser) parameter(words []token, in *scope) error {
	param, ok := splitParameter(words)
	if !ok {
		return nil
	}
	if in.host != nil && param.swallowsAddress() {
		return missingSemicolon(param.position, param.keyword)
	}
	switch param.keyword {
	case "include":
		if len(param.values) != 1 || param.values[0].kind != tokenString {
			return param.errorf("include takes one path, in quotes")
		}
		return p.include(includePath(p.root, param.values[0].text), param.position, in)
	case "ldap-server":
		p.noteUnreadHosts(param.position, param.keyword)
	case "filename":
		if !param.isOneValue() {
			return missingSemicolon(param.position, param.keyword)
		}
		in.setOptions(param, bootOptions{file: always(iscValue(param.values))})
	case "option bootfile-name":
		in.setOptions(param, bootOptions{fileOption: always(iscValue(param.values))})
	case "next-server":
		in.setOptions(param, bootOptions{nextServer: always(iscValue(param.values))})
	case "allow", "deny", "ignore":
		if param.values[0].is("booting") {
			in.booting = param.keyword
		}
	default:
		if in.host != nil {
			return p.hostParameter(param, in)
		}
	}
	return nil
}

// setOptions puts what a statement sets over what the scope had before.
func (s *scope) setOptions(param iscParameter, options bootOptions) {
	if param.conditional {
		options = options.orNothing()
	}
	s.bootOptions = options.over(s.bootOptions)
}

func (t token) isLabel() bool { return t.is("case") || t.is("default") || t.is("default:") }

// withoutLabels drops the labels of a switch that stand before a statement.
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
		if i > 0 && needsSpace(values[i-1], t) {
			text.WriteByte(' ')
		}
		if t.kind == tokenString {
			t.text = `"` + t.text + `"`
		}
		text.WriteString(t.text)
	}
	return text.String()
}

// needsSpace reports whether an expression is written with a space between two tokens.
func needsSpace(before, after token) bool {
	return before.kind != '(' && after.kind != ',' && after.kind != '(' && after.kind != ')'
}

// hostParameter reads a statement that has a meaning only in a host's own block.
func (p *iscParser) hostParameter(param iscParameter, in *scope) error {
	h := in.host
	values := param.values
	last := values[len(values)-1]
	switch param.keyword {
	case "hardware":
		mac, ok := parseOctets(last.text, ":")
		if !ok || len(values) != 2 {
			return param.errorf(
				"hardware takes a type and an address, then a semicolon: hardware ethernet 02:00:5e:10:00:01;")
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
			return param.errorf("a client identifier is a string, or bytes in hexadecimal with colons, then a semicolon")
		}
		h.ClientID = id
	case "option host-name":
		h.HostName = iscValue(values)
	case "group":
		group := p.groups[last.text]
		if group == nil || in.encloses(group) {
			return param.errorf("no group named %.40q is declared before this host", last.text)
		}
		in.parent = group
	}
	return nil
}

// addISCAddresses reads a list of addresses and host names, with commas between them.
func (h *Host) addISCAddresses(values []token) error {
	for i, t := range values {
		isComma := t.kind == ','
		wantsComma := i%2 == 1
		if isComma != wantsComma {
			return values[0].errorf("fixed-address takes addresses with commas between them, then a semicolon")
		}
		if isComma {
			continue
		}
		if err := h.addISCAddress(t); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) addISCAddress(t token) error {
	if address, err := netip.ParseAddr(t.text); err == nil {
		h.Addresses = append(h.Addresses, address)
		return nil
	}
	if isName := strings.Trim(t.text, "0123456789.") != ""; isName {
		h.AddressNames = append(h.AddressNames, t.text)
		return nil
	}
	address, err := netip.ParseAddr(withoutPadding(t.text))
	if err != nil {
		return t.errorf("%.40q is not an IP address", t.text)
	}
	h.Addresses = append(h.Addresses, address)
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
