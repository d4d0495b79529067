package openssh

import (
	"os"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A log is what ssh said about one run.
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

// after returns what follows the text on the last line that holds it.
func (l log) after(text string) string {
	start := strings.LastIndex(string(l), text) + len(text)
	rest, _, _ := strings.Cut(string(l[start:]), "\n")
	return rest
}

func (l log) lastLine() string {
	text := strings.TrimSpace(string(l))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// A failure is what is known of an ssh that has failed by itself.
type failure struct {
	log
	route  *route.Route
	banner string // what the server has shown
	// mayRetry is false once stdin may have been read. No error invites another attempt then.
	mayRetry bool
}

var errLost = fault.Errorf(fault.Unreachable, "the connection was lost")

// explain returns the error that the native transport would give.
func (f failure) explain() error {
	switch {
	case f.loggedIn() && f.has("not responding"):
		return fault.Mark(fault.Errorf(fault.Unreachable, "fell silent"), fault.ErrTimeout)
	case f.has("subsystem request failed"):
		return fault.Mark(fault.Errorf(fault.Failed, "the server refused the subsystem request"), fault.ErrNotSent)
	case f.loggedIn():
		return errLost
	}
	if err := f.explainRefusal(); err != nil {
		return err
	}
	if err := f.explainConnection(); err != nil {
		return err
	}
	switch {
	case f.has("RefuseConnection: "):
		return route.Refused(f.after("RefuseConnection: "))
	case badConfiguration.MatchString(string(f.log)):
		firstLine, _, _ := strings.Cut(string(f.log), "\n")
		return fault.Mark(fault.Errorf(fault.Usage, "ssh: %s", firstLine), fault.ErrNotSent)
	case f.lastLine() != "":
		return fault.Errorf(fault.Unreachable, "%s", f.lastLine())
	}
	return errLost
}

// explainRefusal returns the error of a host key or a login that was refused, or nil.
func (f failure) explainRefusal() error {
	switch {
	case f.has("REVOKED HOST KEY"), f.has("revoked by file"):
		return route.ErrKeyRevoked
	case f.has("HOST IDENTIFICATION HAS CHANGED"):
		return route.ErrKeyChanged
	case f.has("Host key verification failed"):
		return route.ErrKeyUnknown
	case f.has("Permission denied ("):
		methods := strings.TrimSuffix(f.after("Permission denied ("), ").")
		methods = strings.ReplaceAll(methods, ",", ", ")
		return route.WithBanner(f.route.LoginRefused(" (the server takes "+methods+")"), f.banner)
	case f.has("Too many authentication failures"):
		return route.ErrTooManyKeys
	}
	return nil
}

// explainConnection returns the error of a connection or a handshake that failed, or nil.
func (f failure) explainConnection() error {
	rt := f.route
	switch {
	case f.has("Could not resolve hostname"):
		return route.ErrNoSuchName
	case f.has("Stdio forwarding request failed") && rt.Via != nil:
		text := "no connection (from " + rt.Via.Target.Hostname() + ")"
		return route.Unreachable(text, f.retryMarks(route.ErrNoConnection)...)
	case f.has("ssh: connect to host "):
		return f.explainDial()
	case f.has("timed out"):
		return rt.Silent()
	case f.has("kex_exchange_identification") && rt.Value("proxycommand") != "" && !f.mayRetry:
		return route.Unreachable(f.lastLine())
	case f.has("kex_exchange_identification"):
		return route.Dropped(f.retryMarks(route.ErrDropped)...)
	case f.has("Unable to negotiate"):
		return route.Unreachable(f.lastLine())
	case f.has("Bad server host key"):
		reason := strings.ToLower(f.after("Bad server host key: "))
		return route.Unreachable("its host key is refused: "+reason, fault.ErrTrust)
	case hungUp.MatchString(string(f.log)) && strings.TrimSpace(f.banner) != "":
		return route.WithBanner(rt.LoginRefused(""), f.banner) // sshd may hang up once PAM has refused the account
	case hungUp.MatchString(string(f.log)):
		return route.HungUp()
	}
	return nil
}

// explainDial returns the error for "ssh: connect to host HOST port PORT: REASON".
func (f failure) explainDial() error {
	line := f.after("ssh: connect to host ")
	reason := strings.ToLower(line[strings.LastIndex(line, ": ")+2:])
	marks := f.retryMarks(route.ErrNoConnection)
	if strings.Contains(reason, "timed out") {
		marks = append(marks, fault.ErrTimeout)
	}
	return route.Unreachable(reason, marks...)
}

// retryMarks returns the mark that invites another attempt, or nothing if that is not safe.
func (f failure) retryMarks(mark error) []error {
	if !f.mayRetry {
		return nil
	}
	return []error{mark}
}
