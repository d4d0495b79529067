package ipmi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	// resendAfter is how long a read waits for its answer before it is sent again.
	resendAfter = time.Second
	// logoutTimeout bounds the end of a session.
	logoutTimeout = time.Second
)

var privilegeLevels = map[string]types.PrivilegeLevel{
	"user":          types.PrivilegeLevelUser,
	"operator":      types.PrivilegeLevelOperator,
	"administrator": types.PrivilegeLevelAdministrator,
}

// A Dialer opens a UDP socket.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// A nativeLink is the [Link] that uses go-ipmi.
type nativeLink struct {
	config Config
	dial   Dialer
	socket net.Conn
	// client is nil while there is no session.
	client *nativeClient
}

// Native returns a link that speaks the protocol itself.
func Native(config Config, dial Dialer) Link { return &nativeLink{config: config, dial: dial} }

// An openSocket hands go-ipmi a socket, since go-ipmi's own dialling cannot be cancelled.
type openSocket struct{ net.Conn }

func (s openSocket) Dial(_, _ string) (net.Conn, error) { return s.Conn, nil }

// login opens a session with cipher suite 17, or else with suite 3. Each suite gets a
// client of its own: given both, go-ipmi tries a wrong password twice.
func (n *nativeLink) login(ctx context.Context) error {
	err := n.connect(ctx, types.CipherSuiteID17)
	if err != nil && ctx.Err() == nil && strings.Contains(err.Error(), "Open Session failed") {
		err = n.connect(ctx, types.CipherSuiteID3)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return notSent(ctx.Err())
	default:
		return n.explainLogin(err)
	}
}

func (n *nativeLink) connect(ctx context.Context, suite types.CipherSuiteID) error {
	c, err := client.NewClient(n.config.Host, n.config.Port, n.config.Username, n.config.Password.Reveal())
	if err != nil {
		return err
	}
	socket, err := n.dial(ctx, "udp", net.JoinHostPort(n.config.Host, strconv.Itoa(n.config.Port)))
	if err != nil {
		return err
	}
	if n.config.V15 {
		c.WithInterface(client.InterfaceLan)
	}
	if !n.config.mayResendLogin() {
		socket = &oneTrySocket{Conn: socket}
	}
	c.WithUDPProxy(openSocket{socket})
	c.WithCipherSuiteID(suite)
	c.WithMaxPrivilegeLevel(privilegeLevels[n.config.Privilege])
	session := nativeClientOf(c)
	n.allowResending(session)
	if err := c.Connect(ctx); err != nil {
		_ = socket.Close()
		return err
	}
	n.socket = socket
	n.client = session
	n.config.hasLoggedIn = true
	return nil
}

// explainLogin words the error of a login. It goes by the text, since go-ipmi flattens the
// errors of the handshake.
func (n *nativeLink) explainLogin(err error) error {
	text := strings.ToLower(err.Error())
	says := func(words string) bool { return strings.Contains(text, words) }
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case unresolved:
		return n.config.unresolvedError()
	case errors.Is(err, syscall.ECONNREFUSED):
		return noService(fault.Errorf(fault.Unreachable, "%s: %w", n.config.address(), syscall.ECONNREFUSED))
	case says("rakp4 integrity check value"):
		return n.config.wrongKeyError()
	case says("unauthorized role"), says("invalid role"), says("setsessionprivilegelevel") && !isTimeout(err):
		return n.config.privilegeError()
	case says("rakp authentication failed"), says("unauthorized name"):
		return n.config.wrongPasswordError()
	case says("getsessionchallenge failed") && says("cc: 0x81"): // IPMI 1.5 does not know the user
		return n.config.wrongPasswordError()
	case says("activatesession failed") && isTimeout(err): // IPMI 1.5 ignores what a wrong password has signed
		return n.config.wrongPasswordError()
	case isTimeout(err):
		return noService(n.config.noAnswerError())
	}
	class := max(fault.Of(err), fault.Unreachable)
	oneLine := strings.Join(strings.Fields(err.Error()), " ")
	return notSent(fault.Wrap(class, fmt.Errorf("no session with %s: %s", n.config.address(), oneLine)))
}

// isTimeout reports whether go-ipmi got no answer.
func isTimeout(err error) bool {
	return strings.Contains(err.Error(), "before deadline") || strings.Contains(err.Error(), "i/o timeout")
}

// forbidResending spends the whole timeout on one try.
func (n *nativeLink) forbidResending(c *nativeClient) {
	c.setTries(1, n.config.Timeout)
}

// allowResending spends the timeout on several short tries, if there is time for two.
func (n *nativeLink) allowResending(c *nativeClient) {
	tries := int(n.config.Timeout / resendAfter)
	if tries < 2 {
		n.forbidResending(c)
		return
	}
	c.setTries(tries, resendAfter)
}

// read is inSession for requests that change nothing.
func (n *nativeLink) read(ctx context.Context, name string, send func(context.Context) error) error {
	return n.inSession(ctx, Request{name: name}, send)
}

// inSession logs in if need be, calls send, and explains the error. It takes only the name
// of the request from r, and whether the request changes something.
func (n *nativeLink) inSession(ctx context.Context, r Request, send func(context.Context) error) (err error) {
	ctx, span := progress.Start(ctx, progress.Info{
		Kind:    progress.Call,
		Name:    "ipmi " + r.name,
		Host:    n.config.address(),
		Timeout: n.config.Timeout,
	})
	defer func() { span.End(err) }()

	if n.client == nil {
		if err := n.login(ctx); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return notSent(ctx.Err())
	}
	if r.changes {
		n.forbidResending(n.client)
	} else {
		n.allowResending(n.client)
	}
	if err := send(ctx); err != nil {
		return n.explainRequest(ctx, r, err)
	}
	return nil
}

// explainRequest words the error of a request that was sent.
func (n *nativeLink) explainRequest(ctx context.Context, r Request, err error) error {
	if answer, refused := errors.AsType[*types.ResponseError](err); refused {
		return &refusal{request: r.name, reason: answer.Error()}
	}
	_, fromNetwork := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case isTimeout(err):
		err = n.config.noAnswerError()
	case fromNetwork || r.changes:
		err = fault.Wrap(fault.Unreachable, err)
	}
	if r.changes {
		return outcomeUnknown(err)
	}
	return err
}

func (n *nativeLink) Close(ctx context.Context) {
	if n.client == nil {
		return
	}
	socket := n.socket
	// A read that an interrupt left behind holds the socket until its deadline.
	_ = socket.SetReadDeadline(time.Now())

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	defer stop()
	_ = n.client.Close(ctx) // the BMC expires a session whose end it missed
	n.client = nil
}
