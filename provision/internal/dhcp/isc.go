package dhcp

import (
	"net"
	"net/netip"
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

// deniesBooting reports whether the nearest scope that decides tells the server not to answer.
func (s *scope) deniesBooting() bool {
	for s != nil && s.booting == "" {
		s = s.parent
	}
	return s != nil && s.booting != "allow"
}

// encloses reports whether inner is this scope, or lies within it.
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
	groups  map[string]*scope // by name
	classes bootOptions       // what any class may set, since classes depend on the client
	nesting int               // how many blocks are open
	words   []token           // reused for each statement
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

// inherited returns the options of a host's scope. It goes outwards as dhcpd does: the host and its
// groups, then classes, and then the subnet of its address, wherever the host was declared.
func (p *iscParser) inherited(host, global *scope) bootOptions {
	subnet, ok := p.subnets.of(host.host)
	if !ok {
		subnet = global
	}
	var options bootOptions
	for s := host; !s.encloses(subnet); s = s.parent {
		options = options.over(s.bootOptions)
	}
	options = options.over(p.classes)
	for s := subnet; s != nil; s = s.parent {
		options = options.over(s.bootOptions)
	}
	return options
}

// include reads a file into the scope in which it is included.
func (p *iscParser) include(name string, from position, in *scope) error {
	file, err := p.enter(name, from)
	if err != nil {
		return err
	}
	defer p.leave()
	return p.statements(newScanner(name, file.Text), in, nil)
}

// statements reads up to the brace that closes the block which begins at opened. If opened is nil,
// it reads to the end of the file.
func (p *iscParser) statements(s *scanner, in *scope, opened *position) error {
	for {
		words, end, err := p.statement(s)
		if err != nil {
			return err
		}
		switch {
		case len(words) == 0 && end.kind == ';': // an empty statement
		case len(words) == 0:
			return checkEnd(end, opened)
		case end.kind == ';':
			err = p.parameter(words, in)
		case end.kind == '{':
			err = p.declaration(s, words, in)
		default:
			err = missingSemicolon(words[0].position, words[0].text)
		}
		if err != nil {
			return err
		}
	}
}

// checkEnd refuses a token that does not properly end the block at opened, or the file if that is nil.
func checkEnd(end token, opened *position) error {
	switch {
	case opened == nil && end.kind == tokenEnd:
		return nil
	case opened != nil && end.kind == '}':
		return nil
	case opened != nil && end.kind == tokenEnd:
		return opened.errorf("the block that begins here is never closed")
	}
	return end.errorf("this %s belongs to no declaration", end.text)
}

func missingSemicolon(at position, keyword string) error {
	return at.errorf("the statement %.40q does not end with a semicolon", keyword)
}

// statement returns the tokens up to a semicolon, a brace or the end of the file, and the token
// that ends them. The words are valid until the next call.
func (p *iscParser) statement(s *scanner) (words []token, end token, err error) {
	const maxWords = 100_000
	p.words = p.words[:0]
	openRecords := 0 // the definition of an option has braces of its own
	for len(p.words) < maxWords {
		t, err := s.iscToken()
		switch {
		case err != nil:
			return nil, t, err
		case t.kind == '{' && len(p.words) > 0 && p.words[0].is("option"):
			openRecords++
		case t.kind == '}' && openRecords > 0:
			openRecords--
		case t.kind == tokenEnd, t.kind == ';', t.kind == '{', t.kind == '}':
			return p.words, t, nil
		}
		p.words = append(p.words, t)
	}
	return nil, token{}, p.words[0].errorf("the statement has more than %d words", maxWords)
}

// block reads the statements up to a closing brace into a new scope. The host is nil unless the
// block declares one.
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

// declaration reads the block that follows the words.
func (p *iscParser) declaration(s *scanner, words []token, in *scope) error {
	switch strings.ToLower(words[0].text) {
	case "if":
		return p.conditional(s, words[0].position, in)
	case "host":
		return p.hostDeclaration(s, words, in)
	case "subnet", "subnet6":
		return p.subnetDeclaration(s, words, in)
	}
	return p.otherDeclaration(s, words, in)
}

func (p *iscParser) hostDeclaration(s *scanner, words []token, in *scope) error {
	at := words[0].position
	if len(words) != 2 || words[1].text == "" {
		return at.errorf("a host declaration needs one name")
	}
	host := &Host{Name: words[1].text, File: at.file, Line: at.line}
	inner, err := p.block(s, at, in, host)
	if err != nil {
		return err
	}
	p.hosts = append(p.hosts, inner)
	return nil
}

func (p *iscParser) subnetDeclaration(s *scanner, words []token, in *scope) error {
	at := words[0].position
	prefix := iscPrefix(words[1:])
	if !prefix.IsValid() {
		return at.errorf("a subnet is declared as: subnet ADDRESS netmask MASK")
	}
	inner, err := p.block(s, at, in, nil)
	if err != nil {
		return err
	}
	p.subnets.add(prefix, inner)
	return nil
}

// otherDeclaration reads a group, a class, a switch, or any other block that may have hosts in it.
func (p *iscParser) otherDeclaration(s *scanner, words []token, in *scope) error {
	keyword := strings.ToLower(words[0].text)
	at := words[0].position
	if words[0].kind != tokenWord || keyword[0] < 'a' || keyword[0] > 'z' {
		return at.errorf("no declaration begins with %.40q", words[0].text)
	}
	// Without its semicolon, a statement would swallow the host declaration that follows it.
	if len(words) > 2 && words[len(words)-2].is("host") {
		return missingSemicolon(at, words[0].text)
	}
	name := "" // taken now, since reading the block overwrites the words
	if len(words) == 2 {
		name = words[1].text
	}

	inner, err := p.block(s, at, in, nil)
	if err != nil {
		return err
	}
	switch keyword {
	case "group":
		p.groups[name] = inner
	case "class", "subclass":
		p.classes = p.classes.or(inner.bootOptions)
	case "switch":
		in.bootOptions = inner.orNothing().over(in.bootOptions)
	}
	return nil
}

// conditional reads an if with all its branches. The condition is not evaluated, so the options of
// any branch may apply.
func (p *iscParser) conditional(s *scanner, at position, in *scope) error {
	first, err := p.block(s, at, in, nil)
	if err != nil {
		return err
	}
	options := first.bootOptions
	hasElse := false
	for !hasElse && s.atNextBranch() {
		words, end, err := p.statement(s)
		if err != nil {
			return err
		}
		if end.kind != '{' {
			return end.errorf("a block must follow %s", words[0].text)
		}
		hasElse = len(words) == 1 // any other branch has a condition
		branch, err := p.block(s, end.position, in, nil)
		if err != nil {
			return err
		}
		options = options.or(branch.bootOptions)
	}
	if !hasElse {
		options = options.orNothing()
	}
	in.bootOptions = options.over(in.bootOptions)
	return nil
}

// atNextBranch reports whether else or elsif comes next. It does not move the scanner.
func (s *scanner) atNextBranch() bool {
	ahead := *s
	next, _ := ahead.iscToken() // the parser will meet an error again
	return next.is("else") || next.is("elsif")
}

// iscPrefix reads PREFIX, or ADDRESS netmask MASK. The result is invalid for anything else.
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
