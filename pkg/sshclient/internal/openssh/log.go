package openssh

import (
	"os"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// log is what ssh said about one run.
type log string

var (
	// hungUp matches the end of a connection of ssh's own. A session through a master
	// logs neither that nor its login, so without a login this is proof that nothing was sent.
	hungUp = regexp.MustCompile(`(?m)^(Connection (closed|reset) by|Received disconnect from) \S+ port \d+`)
	// badConfiguration matches the ways in which ssh gives up on its files before it connects.
	badConfiguration = regexp.MustCompile(`[Bb]ad configuration option|Bad owner or permissions|expand: failed|` +
		`invalid environment variable expansion|tilde_expand: |jumphost loop|command-line:? line 0: `)
)

func readLog(path string) log {
	text, _ := os.ReadFile(path) // an empty log proves nothing, which is safe
	return log(strings.ReplaceAll(string(text), "\r", ""))
}

func (l log) has(text string) bool { return strings.Contains(string(l), text) }

func (l log) loggedIn() bool { return l.has("Authenticated to ") }

// after returns the rest of the last line that holds the text.
func (l log) after(text string) string {
	rest, _, _ := strings.Cut(string(l[strings.LastIndex(string(l), text)+len(text):]), "\n")
	return rest
}

// explain gives the errors that the native transport would. Once stdin may have
// been read, none of them invites another attempt.
func (l log) explain(rt *route.Route, banner string, final bool) error {
	retry := func(mark error) []error {
		if final {
			return nil
		}
		return []error{mark}
	}
	switch {
	case l.loggedIn() && l.has("not responding"):
		return fault.Mark(fault.Errorf(fault.Unreachable, "fell silent"), fault.ErrTimeout)
	case l.has("subsystem request failed"):
		return fault.Mark(fault.Errorf(fault.Failed, "the server refused the subsystem request"), fault.ErrNotSent)
	case l.loggedIn():
	case l.has("REVOKED HOST KEY"), l.has("revoked by file"):
		return route.ErrKeyRevoked
	case l.has("HOST IDENTIFICATION HAS CHANGED"):
		return route.ErrKeyChanged
	case l.has("Host key verification failed"):
		return route.ErrKeyUnknown
	case l.has("Permission denied ("):
		methods := strings.ReplaceAll(strings.TrimSuffix(l.after("Permission denied ("), ")."), ",", ", ")
		return route.WithBanner(rt.LoginRefused(" (the server takes "+methods+")"), banner)
	case l.has("Too many authentication failures"):
		return route.ErrTooManyKeys
	case l.has("Could not resolve hostname"):
		return route.ErrNoSuchName
	case l.has("Stdio forwarding request failed") && rt.Via != nil:
		return route.Unreachable("no connection (from "+rt.Via.Target.Hostname()+")", retry(route.ErrNoConnection)...)
	case l.has("ssh: connect to host "):
		text := l.after("ssh: connect to host ")
		marks := retry(route.ErrNoConnection)
		text = strings.ToLower(text[strings.LastIndex(text, ": ")+2:])
		if strings.Contains(text, "timed out") {
			marks = append(marks, fault.ErrTimeout)
		}
		return route.Unreachable(text, marks...)
	case l.has("timed out"):
		return rt.Silent()
	case l.has("kex_exchange_identification") && rt.Value("proxycommand") != "" && final:
		return route.Unreachable(l.lastLine())
	case l.has("kex_exchange_identification"):
		return route.Dropped(retry(route.ErrDropped)...)
	case l.has("Unable to negotiate"):
		return route.Unreachable(l.lastLine())
	case l.has("Bad server host key"):
		return route.Unreachable("its host key is refused: "+strings.ToLower(l.after("Bad server host key: ")), fault.ErrTrust)
	case hungUp.MatchString(string(l)) && strings.TrimSpace(banner) != "":
		return route.WithBanner(rt.LoginRefused(""), banner) // sshd may hang up once PAM has refused the account
	case hungUp.MatchString(string(l)):
		return route.Unreachable("the server closed the connection during the handshake")
	case l.has("RefuseConnection: "):
		return route.Refused(l.after("RefuseConnection: "))
	case badConfiguration.MatchString(string(l)):
		first, _, _ := strings.Cut(string(l), "\n")
		return fault.Mark(fault.Errorf(fault.Usage, "ssh: %s", first), fault.ErrNotSent)
	case strings.TrimSpace(string(l)) != "":
		return fault.Errorf(fault.Unreachable, "%s", l.lastLine())
	}
	return fault.Errorf(fault.Unreachable, "the connection was lost")
}

func (l log) lastLine() string {
	text := strings.TrimSpace(string(l))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
