package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A login is one attempt to log in. It picks the methods, and keeps what the server has said.
type login struct {
	pool    *Pool
	ctx     context.Context // of the attempt
	route   *route.Route
	timeout connectTimer
	wire    *versionConn

	begun        bool // the server has named its methods
	keys         keyList
	needsOpenSSH string       // a method or key that only OpenSSH has
	trial        *loginResult // is set if this login finds out for other hosts whether OpenSSH is needed
	asked        bool         // a person has been asked for a password or a code
	signed       bool         // the server has accepted one of the keys
	banner       string       // what the server has shown
	// bannerAfterKey says that the server showed something after it had accepted a key.
	// That is how PAM gives its reason for refusing the account.
	bannerAfterKey bool
	// failure is the login's own reason for giving up, which the library's error would blur.
	failure error
}

// nextMethod returns the method to try next, or the reason to give up.
func (l *login) nextMethod(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	// The library also calls this after a method whose answer never came, which is no refusal.
	// A server that hangs up after a signature or a password does refuse the account.
	sentCredential := l.signed || l.asked
	hungUpEarly := l.wire.ended.Load() && !sentCredential
	if l.ctx.Err() != nil || hungUpEarly {
		return nil, io.EOF
	}
	if !l.begun {
		l.begin(state.AllowedMethods)
	}
	isFurtherFactor := len(state.PartialSuccessMethods) > 0
	needsOpenSSH := l.needsOpenSSH
	if isFurtherFactor {
		needsOpenSSH = l.openSSHMethod(state.AllowedMethods)
	}
	switch {
	case l.bannerAfterKey && !isFurtherFactor:
		// No other method would help, and trying one costs a penalty.
		l.failure = route.WithBanner(l.route.LoginRefused(""), l.banner)
	case l.failure != nil:
		// An earlier step has found the reason to give up.
	case l.canTry(state, "publickey", "pubkeyauthentication") && len(l.keys.keys) > 0:
		return ssh.PublicKeys(l.signers()...), nil
	case needsOpenSSH != "" && !l.asked:
		l.failure = &NeedsOpenSSH{Reason: needsOpenSSH}
	case l.mayAsk() && l.canTry(state, "keyboard-interactive", "kbdinteractiveauthentication"):
		return ssh.KeyboardInteractive(l.answerChallenge), nil
	case l.mayAsk() && l.canTry(state, "password", "passwordauthentication"):
		return ssh.PasswordCallback(func() (string, error) { return l.ask("password:") }), nil
	default:
		l.failure = route.WithBanner(l.refusal(state), l.banner)
	}
	return nil, l.failure
}

// canTry reports whether the server takes a method that has not been tried, and that the
// settings allow. The keyword is that of the setting that turns the method off.
func (l *login) canTry(state *ssh.ClientAuthContext, method, keyword string) bool {
	tried := slices.Contains(state.TriedMethods, method) || slices.Contains(state.PartialSuccessMethods, method)
	if tried || !slices.Contains(state.AllowedMethods, method) {
		return false
	}
	return l.route.Enabled(keyword, true) && l.isPreferred(method)
}

// isPreferred reports whether PreferredAuthentications is not set, or lists the method.
func (l *login) isPreferred(method string) bool {
	preferred := l.route.Value("preferredauthentications")
	return preferred == "" || slices.Contains(strings.Split(preferred, ","), method)
}

// mayAsk reports whether a person may be asked now. Nodes never ask, since nobody can
// answer a thousand prompts.
func (l *login) mayAsk() bool {
	return l.route.Target.Shared && l.pool.Prompt != nil && !l.route.Enabled("batchmode", false) && !l.asked
}

// openSSHMethod names a method that the server offers, that is turned on, and that only the ssh program has.
func (l *login) openSSHMethod(offered []string) string {
	isUsable := func(method, keyword string) bool {
		return slices.Contains(offered, method) && l.route.Enabled(keyword, false) && l.isPreferred(method)
	}
	switch {
	case !l.pool.CanFallBack:
		return ""
	case isUsable("gssapi-with-mic", "gssapiauthentication"):
		return "GSSAPI"
	case isUsable("hostbased", "hostbasedauthentication"):
		return "HostbasedAuthentication"
	}
	return ""
}

// noteBanner keeps the last of what the server shows.
func (l *login) noteBanner(text string) error {
	l.banner = text
	l.bannerAfterKey = l.signed
	return nil
}

// penalty returns what the server holds against this machine if the login fails.
func (l *login) penalty() time.Duration {
	if l.begun {
		return penalty.RefusedLogin
	}
	return penalty.NoLogin
}

// begin finds the keys. Where OpenSSH has further ways to log in, only one host at a time
// tries whether the native login works, and begin waits for that host's result.
func (l *login) begin(offered []string) {
	l.begun = true
	canUnlock := l.pool.Prompt != nil
	l.keys = l.pool.keys.list(l.route, canUnlock)
	if !l.pool.CanFallBack {
		return
	}
	l.needsOpenSSH = cmp.Or(l.openSSHMethod(offered), l.keys.needsOpenSSH)
	if l.needsOpenSSH == "" {
		return
	}
	resume := l.timeout.pause()
	defer resume()
	result := l.pool.logins.of(l.route)
	if result.startTrial(l.ctx) {
		l.trial = result
		return
	}
	if reason := result.reason(); reason != "" {
		l.failure = &NeedsOpenSSH{Reason: reason}
	}
}

// finish tells the hosts that wait in begin how the login has ended.
func (l *login) finish(err error) {
	if l.trial == nil {
		return
	}
	if err == nil {
		l.trial.outcome.Store(new(""))
	} else if needs, ok := errors.AsType[*NeedsOpenSSH](l.failure); ok {
		l.trial.outcome.Store(&needs.Reason)
	}
	l.trial.endTrial()
}

// ask puts a question to the person, after the account and the host that it is for.
func (l *login) ask(question string) (string, error) {
	resume := l.timeout.pause()
	defer resume()
	l.asked = true
	label := fmt.Sprintf("(%s@%s) %s", l.route.User, l.route.Target.Hostname(), strings.TrimSpace(question))
	answer, err := l.pool.Prompt(l.ctx, label)
	if err != nil {
		l.failure = fault.Mark(err, fault.ErrNotSent)
	}
	return answer.Reveal(), err
}

// answerChallenge asks the questions of the method keyboard-interactive.
func (l *login) answerChallenge(_, instruction string, questions []string, _ []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i, question := range questions {
		var err error
		answers[i], err = l.ask(instruction + " " + question)
		if err != nil {
			return nil, err
		}
		instruction = ""
	}
	return answers, nil
}

// refusal returns the error of a login with no method left, with the likeliest remedy.
func (l *login) refusal(state *ssh.ClientAuthContext) error {
	text := fmt.Sprintf(" (the server takes %s)", strings.Join(state.AllowedMethods, ", "))
	switch {
	case l.asked:
	case l.keys.locked != "":
		text += fmt.Sprintf("; %s needs a passphrase: use a terminal, or ssh-add it", l.keys.locked)
	case l.keys.unusable != nil:
		text += "; " + l.keys.unusable.Error()
	case l.keys.missing != "":
		text += fmt.Sprintf("; the IdentityFile %s does not exist", l.keys.missing)
	case len(l.keys.keys) == 0:
		text += "; no key was found: ssh-add one, or name it with IdentityFile"
	}
	return l.route.LoginRefused(text)
}
