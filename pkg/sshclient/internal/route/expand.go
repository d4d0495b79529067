package route

import (
	"cmp"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
)

// The tokens that keywords take, by their letters.
const (
	allTokens  = "CdhijkLlnpru"
	userTokens = "dhijkLlnpu"
	jumpTokens = "hnpr"
)

var errUnsetVariable = errors.New("a variable that is not set")

// tokens are what the % sequences stand for.
type tokens struct {
	allowed string // the letters that the keyword takes

	host     string // %h
	original string // %n
	keyAlias string // %k
	user     string // %r
	port     string // %p
	jumpHost string // %j
}

var localHost = sync.OnceValue(func() string {
	name, _ := os.Hostname() // the token is then empty
	return name
})

// token returns the value of the token with this letter.
func (r *Resolver) token(letter byte, t *tokens) string {
	switch letter {
	case 'C':
		return fmt.Sprintf("%x", sha1.Sum([]byte(localHost()+t.host+t.port+t.user+t.jumpHost)))
	case 'd':
		return r.home()
	case 'h':
		return t.host
	case 'i':
		return strconv.Itoa(os.Getuid())
	case 'j':
		return t.jumpHost
	case 'k':
		return t.keyAlias
	case 'L':
		short, _, _ := strings.Cut(localHost(), ".")
		return short
	case 'l':
		return localHost()
	case 'n':
		return t.original
	case 'p':
		return t.port
	case 'r':
		return t.user
	}
	return r.localUser() // %u
}

// expand fills in ${NAME} and tokens in one pass, so that no value is expanded again.
// With nil tokens the text takes none.
func (r *Resolver) expand(text string, t *tokens) (string, error) {
	if !strings.ContainsAny(text, "%$") {
		return text, nil
	}
	var expanded strings.Builder
	for text != "" {
		switch {
		case strings.HasPrefix(text, "${"):
			name, rest, closed := strings.Cut(text[2:], "}")
			if !closed || name == "" {
				return "", errors.New("a malformed variable")
			}
			value, isSet := r.lookUpEnv(name)
			if !isSet {
				return "", errUnsetVariable
			}
			expanded.WriteString(value)
			text = rest
		case strings.HasPrefix(text, "%%"):
			expanded.WriteByte('%')
			text = text[2:]
		case text[0] == '%':
			if t == nil || len(text) == 1 || !strings.Contains(t.allowed, text[1:2]) {
				return "", errors.New("an unknown token")
			}
			expanded.WriteString(r.token(text[1], t))
			text = text[2:]
		default:
			expanded.WriteByte(text[0])
			text = text[1:]
		}
	}
	return expanded.String(), nil
}

func (r *Resolver) lookUpEnv(name string) (value string, isSet bool) {
	for _, entry := range r.Env {
		if strings.HasPrefix(entry, name+"=") {
			return r.Getenv(name), true
		}
	}
	return "", false
}

// expandTilde replaces a leading ~ or ~USER by that home directory.
func (r *Resolver) expandTilde(path string) (string, error) {
	if !strings.HasPrefix(path, "~") {
		return path, nil
	}
	name, rest, _ := strings.Cut(path[1:], "/")
	home := r.home()
	if name != "" {
		home = r.homeOf(name)
	}
	if home == "" {
		return "", errors.New("an unknown account")
	}
	return strings.TrimSuffix(home, "/") + "/" + rest, nil
}

// homeOf returns an account's home directory, or nothing if the account is not found.
// The ssh program may still find it, since a static binary cannot ask LDAP.
func (r *Resolver) homeOf(name string) string {
	if home, ok := r.homes.Load(name); ok {
		return home.(string)
	}
	var home string
	if found, err := user.Lookup(name); err == nil {
		home = found.HomeDir
	}
	r.homes.Store(name, home)
	return home
}

// account returns the account of this process, which is empty if it is not found.
var account = sync.OnceValue(func() *user.User {
	if u, err := user.Current(); err == nil {
		return u
	}
	return &user.User{}
})

// localUser returns the name of this process's account. It falls back on the environment,
// since a static binary cannot ask LDAP.
func (r *Resolver) localUser() string {
	return cmp.Or(account().Username, r.Getenv("USER"), r.Getenv("LOGNAME"))
}

func (r *Resolver) home() string {
	return cmp.Or(r.Getenv("HOME"), account().HomeDir, "/nonexistent")
}
