package dhcp

import (
	"iter"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A dnsmasqLine is an option, or a line of a hosts file, which has no name.
type dnsmasqLine struct {
	number int
	name   string
	fields []string
}

func dnsmasqLines(text string, named bool) iter.Seq[dnsmasqLine] {
	return func(yield func(dnsmasqLine) bool) {
		number := 0
		for text := range strings.Lines(text) {
			number++
			line := dnsmasqLine{number: number, fields: dnsmasqFields(text)}
			if named {
				name, value, _ := strings.Cut(line.fields[0], "=")
				line.name = strings.TrimSpace(name)
				line.fields[0] = strings.TrimSpace(value)
			}
			if (line.name != "" || line.fields[0] != "" || len(line.fields) > 1) && !yield(line) {
				return
			}
		}
	}
}

// dnsmasqFields splits at commas, and ends at a # that follows white space. Both
// are plain text within quotes.
func dnsmasqFields(line string) []string {
	fields := make([]string, 0, strings.Count(line, ",")+1)
	start := 0
	quoted := false
	add := func(end int) {
		fields = append(fields, strings.ReplaceAll(strings.TrimSpace(line[start:end]), `"`, ""))
		start = end + 1
	}
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ',':
			add(i)
		case c == '#' && (i == 0 || line[i-1] <= ' '):
			line = line[:i]
		}
	}
	add(len(line))
	return fields
}

// includes reports whether the line names more to read, and whether that is
// options or bare host lines.
func (l dnsmasqLine) includes() (ok, options bool) {
	options = l.name == "conf-file" || l.name == "conf-dir"
	return (options || l.name == "dhcp-hostsfile" || l.name == "dhcp-hostsdir") && l.fields[0] != "", options
}

func dnsmasqIncludes(text string) (names []string) {
	if !strings.Contains(text, "conf-") && !strings.Contains(text, "dhcp-hosts") {
		return nil
	}
	for line := range dnsmasqLines(text, true) {
		if ok, _ := line.includes(); ok {
			names = append(names, line.fields[0])
		}
	}
	return names
}

// A bootRule is a dhcp-boot or option 67, for the clients that have its tags.
type bootRule struct {
	tags []string
	bootOptions
}

type dnsmasqParser struct {
	*reader
	rules    []bootRule
	hostTags [][]string // for each host
	// clientTags are set by what a client sends or where it is.
	clientTags map[string]bool
	byHosts    map[string]bool
}

func parseDnsmasq(r *reader) error {
	p := &dnsmasqParser{reader: r, clientTags: map[string]bool{}, byHosts: map[string]bool{}}
	// The suffixes are those that Debian's service passes for /etc/dnsmasq.d.
	if err := p.include(r.root, position{}, true, []string{".dpkg-dist", ".dpkg-old", ".dpkg-new"}); err != nil {
		return err
	}
	// The last rule that fits wins, and one with tags goes before one without.
	slices.Reverse(p.rules)
	slices.SortStableFunc(p.rules, func(a, b bootRule) int { return min(len(b.tags), 1) - min(len(a.tags), 1) })
	byTags := map[string]bootOptions{}
	byNeed := p.rulesByNeed()
	asked := map[string]bool{}
	for _, rule := range p.rules {
		for _, tag := range rule.tags {
			asked[strings.TrimPrefix(tag, "!")] = true
		}
	}
	for i, tags := range p.hostTags {
		tags = slices.DeleteFunc(tags, func(tag string) bool { return !asked[tag] })
		key := strings.Join(tags, ",")
		options, known := byTags[key]
		if !known {
			options = p.optionsFor(tags, byNeed)
			byTags[key] = options
		}
		options.applyTo(&r.config.Hosts[i])
	}
	return nil
}

// rulesByNeed files the index of each rule under a tag without which no host fits
// it, or else under "". A site may have a rule for each host.
func (p *dnsmasqParser) rulesByNeed() map[string][]int {
	byNeed := map[string][]int{}
	for i, rule := range p.rules {
		need := ""
		for _, tag := range rule.tags {
			onlyByHosts := p.byHosts[tag] && !p.clientTags[tag] && tag != "known" && !strings.HasPrefix(tag, "!")
			if onlyByHosts && (need == "" || len(byNeed[tag]) < len(byNeed[need])) {
				need = tag
			}
		}
		byNeed[need] = append(byNeed[need], i)
	}
	return byNeed
}

func (p *dnsmasqParser) optionsFor(hostTags []string, byNeed map[string][]int) (options bootOptions) {
	candidates := slices.Clone(byNeed[""])
	for _, tag := range hostTags {
		candidates = append(candidates, byNeed[tag]...)
	}
	slices.Sort(candidates)
	for _, i := range slices.Compact(candidates) {
		rule := p.rules[i]
		possible := true
		certain := true
		for _, tag := range rule.tags {
			tag, negated := strings.CutPrefix(tag, "!")
			has := tag == "known" || slices.Contains(hostTags, tag)
			if has || p.byHosts[tag] && !p.clientTags[tag] {
				possible = possible && has != negated
			} else {
				certain = false
			}
		}
		if possible && certain {
			options = options.over(rule.bootOptions)
		} else if possible {
			options = options.over(rule.orNothing())
		}
	}
	return options
}

func (p *dnsmasqParser) include(name string, from position, options bool, suffixes []string) error {
	// dnsmasq reads a file once, however often it is named.
	if p.seen[name] && !slices.Contains(p.open, name) {
		return nil
	}
	file, err := p.enter(name, from)
	if err != nil {
		return err
	}
	defer p.leave()
	for _, entry := range file.Entries {
		if dnsmasqReads(path.Base(entry), suffixes) {
			if err := p.include(entry, from, options, nil); err != nil {
				return err
			}
		}
	}
	for line := range dnsmasqLines(file.Text, options) {
		if err := p.option(line, position{file: name, line: line.number}); err != nil {
			return err
		}
	}
	return nil
}

// dnsmasqReads applies the suffixes of conf-dir: *.conf asks for one, .bak bars one.
func dnsmasqReads(name string, suffixes []string) bool {
	if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") || strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#") {
		return false
	}
	limited := false
	matched := false
	for _, suffix := range suffixes {
		if wanted, ok := strings.CutPrefix(suffix, "*"); ok && wanted != "" {
			limited = true
			matched = matched || strings.HasSuffix(name, wanted)
		} else if suffix != "" && strings.HasSuffix(name, suffix) {
			return false
		}
	}
	return matched || !limited
}

func (p *dnsmasqParser) option(line dnsmasqLine, at position) error {
	if ok, options := line.includes(); ok {
		return p.include(resolve(p.root, line.fields[0]), at, options, line.fields[1:])
	}
	switch line.name {
	case "", "dhcp-host":
		return p.host(line.fields, at)
	case "dhcp-boot":
		tags, rest := cutTags(line.fields)
		rest = append(rest, "", "", "")
		p.rules = append(p.rules, bootRule{
			tags:        tags,
			bootOptions: bootOptions{file: always(rest[0]), nextServer: always(rest[2])},
		})
	case "dhcp-option", "dhcp-option-force":
		tags, rest := cutTags(line.fields)
		if len(rest) == 2 && (rest[0] == "67" || rest[0] == "option:bootfile-name") {
			p.rules = append(p.rules, bootRule{tags: tags, bootOptions: bootOptions{fileOption: always(rest[1])}})
		}
	case "read-ethers", "conf-script":
		p.noteElsewhere(at, line.name)
	default:
		for _, field := range line.fields {
			if tag, ok := strings.CutPrefix(field, "set:"); ok {
				p.clientTags[tag] = true
			}
		}
	}
	return nil
}

func cutTags(fields []string) (tags, rest []string) {
	for len(fields) > 0 && (strings.HasPrefix(fields[0], "tag:") || strings.HasPrefix(fields[0], "net:")) {
		tags = append(tags, fields[0][len("tag:"):])
		fields = fields[1:]
	}
	return tags, fields
}

var nearlyAnAddress = regexp.MustCompile(`^(\d+(\.\d+){3}|[[:xdigit:]]{2}(-[[:xdigit:]]{2}){5})$`)

// host tells the fields apart by their looks, since they come in any order.
func (p *dnsmasqParser) host(fields []string, at position) error {
	h := Host{File: at.file, Line: at.line}
	var tags []string
	for _, field := range fields {
		prefix, rest, hasColon := strings.Cut(field, ":")
		plain, _ := netip.ParseAddr(field)
		ok := true
		switch {
		case field == "", field == "infinite", field == "id:*", prefix == "tag" && hasColon, isLeaseTime(field):
		case field == "ignore":
			h.Ignored = true
		case hasColon && (prefix == "set" || prefix == "net"):
			tags = append(tags, rest)
			p.byHosts[rest] = true
		case hasColon && strings.EqualFold(prefix, "id"):
			h.ClientID = []byte(rest)
			if strings.Contains(rest, ":") {
				h.ClientID, ok = parseOctets(rest, ":")
			}
		case plain.Is4():
			h.Addresses = append(h.Addresses, plain)
		case field[0] == '[':
			text, _, _ := strings.Cut(strings.Trim(field, "[]"), "/")
			address, err := netip.ParseAddr(text)
			h.Addresses = append(h.Addresses, address)
			ok = err == nil
		case hasColon && strings.Contains(field, "*"): // a pattern is no one machine
		case hasColon:
			// A hardware type may stand before a dash.
			mac, valid := parseOctets(field[strings.IndexByte(prefix, '-')+1:], ":")
			h.MACs = append(h.MACs, mac)
			ok = valid
		default:
			h.Name = field
			ok = !strings.ContainsAny(field, " \t=;")
			if nearlyAnAddress.MatchString(field) {
				p.config.Notes = append(p.config.Notes, at.errorf("dnsmasq takes %s for a host name, and not for an address", field).Error())
			}
		}
		if !ok {
			return at.errorf("%.80q is no address, identifier or name of a host", field)
		}
	}
	p.config.Hosts = append(p.config.Hosts, h)
	p.hostTags = append(p.hostTags, tags)
	return nil
}

func isLeaseTime(field string) bool {
	unit := strings.TrimLeft(field, "0123456789")
	return len(unit) < len(field) && len(unit) <= 1 && strings.Contains("smhdwSMHDW", unit)
}
