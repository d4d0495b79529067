package route

import (
	"cmp"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An evaluation collects what the settings and files say about one host. The first
// value of a keyword counts, except for the keywords whose values add up.
type evaluation struct {
	*Resolver
	original string // the name that was asked for
	host     string // what Host lines are compared with
	values   map[string][]string

	hasOwnJumps bool // the target names its jump hosts, so no proxy of the files applies
	wantsFinal  bool
	final       bool // this is the second pass
	// needsOpenSSH names what only the ssh program can judge. The values may then be wrong.
	needsOpenSSH string
}

// evaluate applies, in this order, the target's own settings, the arguments, the resolver's
// settings and the files. If a Match asks for it, the files are applied a second time.
func (r *Resolver) evaluate(t transport.Target, arguments []string) (*evaluation, error) {
	e := &evaluation{
		Resolver:     r,
		original:     t.Hostname(),
		host:         t.Hostname(),
		values:       make(map[string][]string, 24),
		hasOwnJumps:  len(t.Via) > 0,
		wantsFinal:   r.common.wantsFinal,
		needsOpenSSH: r.common.needsOpenSSH,
	}
	if t.User != "" {
		e.values["user"] = []string{t.User}
	}
	if t.Port != 0 {
		e.values["port"] = []string{strconv.Itoa(t.Port)}
	}
	own := fileSet{resolver: r}
	lines, err := own.readSettings(append(Lines(t.Options), arguments...))
	if err != nil {
		return nil, err
	}
	own.checkUnknown(r.common.ignored)
	e.leaveToOpenSSH(own.needsOpenSSH)
	for _, l := range slices.Concat(lines, r.settings) {
		e.set(l)
	}

	if err := e.apply(r.common.files); err != nil {
		return nil, err
	}
	e.host = e.canonicalHost()
	if !e.wantsFinal {
		return e, nil
	}
	e.final = true
	return e, e.apply(r.common.files)
}

// leaveToOpenSSH notes that the host needs the ssh program. The first reason is kept.
func (e *evaluation) leaveToOpenSSH(reason string) { e.needsOpenSSH = cmp.Or(e.needsOpenSSH, reason) }

// first returns the first argument of a keyword, or nothing if it is not set.
func (e *evaluation) first(keyword string) string {
	if args := e.values[keyword]; len(args) > 0 {
		return args[0]
	}
	return ""
}

// set takes a line's value, unless an earlier line has decided the matter.
func (e *evaluation) set(l line) {
	switch l.keyword {
	case "identityfile", "certificatefile", "sendenv":
		e.accumulate(l)
		return
	case "proxyjump":
		if e.hasOwnJumps || e.first("proxycommand") != "" {
			return
		}
	case "proxycommand":
		// Versions of ssh differ on a ProxyCommand after "ProxyJump none". To keep
		// the command leaves the choice to the ssh program.
		jump := e.first("proxyjump")
		if e.hasOwnJumps || jump != "" && !isNone(jump) {
			return
		}
	case "connecttimeout", "serveraliveinterval":
		if l.args[0] == "none" {
			return // ssh takes it as not set
		}
	}
	if _, given := e.values[l.keyword]; !given {
		e.values[l.keyword] = l.args
	}
}

// accumulate adds a line's arguments to those of earlier lines. In SendEnv, -PATTERN removes names.
func (e *evaluation) accumulate(l line) {
	values := e.values[l.keyword]
	for _, arg := range l.args {
		pattern, isRemoval := strings.CutPrefix(arg, "-")
		switch {
		case isRemoval && l.keyword == "sendenv":
			values = slices.DeleteFunc(values, func(name string) bool { return matchesPattern(pattern, name) })
		case !slices.Contains(values, arg):
			values = append(values, arg)
		}
	}
	e.values[l.keyword] = values
}

// apply takes the lines of the files' blocks that apply to the host.
func (e *evaluation) apply(files []*file) error {
	for _, f := range files {
		for _, i := range f.candidates(e.host) {
			if err := e.applyBlock(&f.blocks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *evaluation) applyBlock(b *block) error {
	if b.hosts != nil && !Matches(b.hosts, e.host) {
		return nil
	}
	if !e.matches(b.match) {
		return nil
	}
	for _, l := range b.lines {
		if l.include == nil {
			e.set(l)
			continue
		}
		if err := e.applyInclude(l.include); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluation) applyInclude(inc *include) error {
	if !inc.perHost {
		return e.apply(inc.files)
	}
	// The tokens stand for what is known at this line.
	t := e.tokens(allTokens, e.hostname(), e.user())
	t.keyAlias = cmp.Or(e.first("hostkeyalias"), t.host)
	pattern, err := e.expand(inc.pattern, t)
	if err != nil {
		if !errors.Is(err, errUnsetVariable) { // ssh passes over such a pattern too
			e.leaveToOpenSSH("Include " + inc.pattern)
		}
		return nil
	}
	set, err := e.readForHost(hostInclude{pattern: pattern, from: inc.from})
	if err != nil {
		return err
	}
	e.leaveToOpenSSH(set.needsOpenSSH)
	e.wantsFinal = e.wantsFinal || set.wantsFinal
	return e.apply(set.files)
}

// tokens returns the values of the tokens, of which a text may use those in allowed.
func (e *evaluation) tokens(allowed, host, user string) *tokens {
	return &tokens{
		allowed:  allowed,
		host:     host,
		original: e.original,
		keyAlias: cmp.Or(strings.ToLower(e.first("hostkeyalias")), e.original),
		user:     user,
		port:     strconv.Itoa(e.number("port", 22)),
		jumpHost: lastJumpHost(e.first("proxyjump")),
	}
}

// number returns a setting that is a positive number, or else the fallback.
func (e *evaluation) number(keyword string, fallback int) int {
	if n, err := strconv.Atoi(e.first(keyword)); err == nil && n > 0 {
		return n
	}
	return fallback
}

// hostname returns the HostName so far. After the first pass it no longer changes.
func (e *evaluation) hostname() string {
	name := e.first("hostname")
	if e.final || name == "" {
		return e.host
	}
	expanded, err := e.expand(name, &tokens{allowed: "h", host: e.original})
	if err != nil || strings.Contains(name, "${") { // ssh expands no variable here
		e.leaveToOpenSSH("HostName " + name)
		return name
	}
	return expanded
}

// looseAddress matches what the C library reads as an IPv4 address, such as 10.1
// for 10.0.0.1 or 010.0.0.1 for 8.0.0.1, and Go would look up as a name.
var looseAddress = regexp.MustCompile(`^(\d+|0x[\da-f]+)(\.(\d+|0x[\da-f]+)){0,3}$`)

// canonicalHost returns the name that is dialled, and looked for among the known hosts.
func (e *evaluation) canonicalHost() string {
	name := e.hostname()
	if address, err := netip.ParseAddr(name); err == nil {
		return address.String()
	}
	name = strings.ToLower(name)
	if looseAddress.MatchString(name) {
		e.leaveToOpenSSH("the address " + name)
	}
	return name
}

// user returns the account so far, with its tokens not yet filled in.
func (e *evaluation) user() string { return cmp.Or(e.first("user"), e.localUser()) }

// remoteUser returns the account to log in to.
func (e *evaluation) remoteUser() string {
	name := e.first("user")
	if name == "" {
		return e.localUser()
	}
	expanded, err := e.expand(name, e.tokens(userTokens, e.host, ""))
	if err != nil || expanded == "" {
		e.leaveToOpenSSH("User " + name)
		return name
	}
	return expanded
}
