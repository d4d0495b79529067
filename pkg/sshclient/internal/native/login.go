package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// login picks the methods of one attempt to log in.
type login struct {
	pool  *Pool
	ctx   context.Context
	route *route.Route
	clock clock

	begun   bool
	keys    keyList
	foreign string // a method that only OpenSSH has
	trial   *loginResult
	asked   bool
	signed  bool   // the server has accepted one of our keys
	banner  string // what the server has shown
	// explained says that the server showed something after it had accepted a key.
	// That is how PAM gives its reason for refusing the account.
	explained bool
	// verdict is our own reason for giving up, which the library's error would blur.
	verdict error
}

func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if !l.begun {
		l.begin(state.AllowedMethods)
	}
	usable := func(method, keyword string) bool {
		return l.verdict == nil && slices.Contains(state.AllowedMethods, method) && !slices.Contains(state.TriedMethods, method) &&
			!slices.Contains(state.PartialSuccessMethods, method) && l.allows(method, keyword, true)
	}
	// Nodes never ask: nobody can answer a thousand prompts.
	mayAsk := l.route.Target.Shared && l.pool.Prompt != nil && !l.route.Enabled("batchmode", false) && !l.asked
	foreign := l.foreign
	if len(state.PartialSuccessMethods) > 0 {
		foreign = l.foreignMethod(state.AllowedMethods)
	}
	switch {
	case l.explained && len(state.PartialSuccessMethods) == 0:
		// No other method would help, and trying one costs a penalty.
		l.verdict = route.WithBanner(l.route.LoginRefused(""), l.banner)
	case usable("publickey", "pubkeyauthentication") && len(l.keys.keys) > 0:
		return ssh.PublicKeys(l.keys.signers(l)...), nil
	case l.verdict != nil:
	case foreign != "" && !l.asked:
		l.verdict = &NeedsOpenSSH{foreign}
	case mayAsk && usable("keyboard-interactive", "kbdinteractiveauthentication"):
		return ssh.KeyboardInteractive(l.challenge), nil
	case mayAsk && usable("password", "passwordauthentication"):
		return ssh.PasswordCallback(func() (string, error) { return l.ask(l.label("password:")) }), nil
	default:
		l.verdict = route.WithBanner(l.refusal(state), l.banner)
	}
	return nil, l.verdict
}

func (l *login) allows(method, keyword string, fallback bool) bool {
	preferred := l.route.Value("preferredauthentications")
	return l.route.Enabled(keyword, fallback) && (preferred == "" || slices.Contains(strings.Split(preferred, ","), method))
}

// foreignMethod names a method that the server offers and only the ssh program has.
func (l *login) foreignMethod(offered []string) string {
	switch {
	case !l.pool.CanFallBack:
		return ""
	case slices.Contains(offered, "gssapi-with-mic") && l.allows("gssapi-with-mic", "gssapiauthentication", false):
		return "GSSAPI"
	case slices.Contains(offered, "hostbased") && l.allows("hostbased", "hostbasedauthentication", false):
		return "HostbasedAuthentication"
	}
	return ""
}

// noteBanner keeps the last of what the server shows.
func (l *login) noteBanner(text string) error {
	l.banner = text
	l.explained = l.signed
	return nil
}

// penalty is what the server holds against this machine if the login fails.
func (l *login) penalty() time.Duration {
	if l.begun {
		return penalty.RefusedLogin
	}
	return penalty.NoLogin
}

func (l *login) begin(offered []string) {
	l.begun = true
	l.keys = l.pool.keys.list(l.route, l.pool.Prompt != nil)
	if !l.pool.CanFallBack {
		return
	}
	l.foreign = cmp.Or(l.foreignMethod(offered), l.keys.foreign)
	if l.foreign == "" {
		return
	}
	defer l.clock.pause()()
	result := l.pool.logins.of(l.route)
	if result.join(l.ctx) {
		l.trial = result
	} else if reason := result.reason(); reason != "" {
		l.verdict = &NeedsOpenSSH{reason}
	}
}

func (l *login) finish(err error) {
	if l.trial == nil {
		return
	}
	if err == nil {
		l.trial.outcome.Store(new(""))
	} else if needs, ok := errors.AsType[*NeedsOpenSSH](l.verdict); ok {
		l.trial.outcome.Store(&needs.Reason)
	}
	l.trial.leave()
}

func (l *login) label(question string) string {
	return fmt.Sprintf("(%s@%s) %s", l.route.User, l.route.Target.Hostname(), strings.TrimSpace(question))
}

func (l *login) ask(label string) (string, error) {
	defer l.clock.pause()()
	l.asked = true
	answer, err := l.pool.Prompt(l.ctx, label)
	if err != nil {
		l.verdict = fault.Mark(err, fault.ErrNotSent)
	}
	return answer.Reveal(), err
}

func (l *login) challenge(_, instruction string, questions []string, _ []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i, question := range questions {
		var err error
		answers[i], err = l.ask(l.label(instruction + " " + question))
		if err != nil {
			return nil, err
		}
		instruction = ""
	}
	return answers, nil
}

func (l *login) refusal(state *ssh.ClientAuthContext) error {
	text := fmt.Sprintf(" (the server takes %s)", strings.Join(state.AllowedMethods, ", "))
	switch {
	case l.asked:
	case l.keys.locked != "":
		text += fmt.Sprintf("; %s needs a passphrase: use a terminal, or ssh-add it", l.keys.locked)
	case l.keys.flaw != nil:
		text += "; " + l.keys.flaw.Error()
	case l.keys.missing != "":
		text += fmt.Sprintf("; the IdentityFile %s does not exist", l.keys.missing)
	case len(l.keys.keys) == 0:
		text += "; no key was found: ssh-add one, or name it with IdentityFile"
	}
	return l.route.LoginRefused(text)
}
