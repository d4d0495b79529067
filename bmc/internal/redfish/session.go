package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

const (
	sessionsPath = Root + "/SessionService/Sessions"
	// sessionGrace bounds a logout, and a login that is under way at an interrupt.
	sessionGrace = 5 * time.Second
)

// A Session is a login that several Conns can use, one after another. The zero Session is
// opened by the first request, and must be ended with [Conn.LogOut].
type Session struct {
	token secrets.Value
	path  string
}

// IsOpen reports whether the BMC has opened the session.
func (s *Session) IsOpen() bool { return s.token.Reveal() != "" }

// isDue reports whether a login must precede the next request. It is false for nil.
func (s *Session) isDue() bool { return s != nil && !s.IsOpen() }

// logIn opens the session. Its error is marked [fault.ErrNotSent].
func (c *Conn) logIn(ctx context.Context) error {
	if ctx.Err() != nil {
		return fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	body, err := json.Marshal(map[string]string{"UserName": c.config.Username, "Password": c.config.Password.Reveal()})
	if err != nil {
		return err
	}
	// An interrupt waits a moment for the answer, without which the session could not be deleted.
	patient, cancel := WithGrace(ctx, sessionGrace)
	defer cancel()
	reply, err := c.send(patient, request{
		method:  http.MethodPost,
		link:    sessionsPath,
		body:    body,
		secret:  c.config.Password,
		isLogin: true,
	})
	if token := reply.Header.Get("X-Auth-Token"); token != "" {
		*c.config.Session = Session{token: secrets.New(token), path: sessionPathOf(reply)}
		c.tokenIsFresh = true
		return nil
	}
	return fault.Mark(cmp.Or(ctx.Err(), c.explainLogin(reply, err)), fault.ErrNotSent)
}

// explainLogin words the error of a login that brought no token. It drops the status and the
// marks of delivery, which would be taken for those of the request that was to follow.
func (c *Conn) explainLogin(reply Reply, err error) error {
	switch {
	case err == nil:
		return fault.Errorf(fault.Failed, "%s answered the login without a session's token", c.config.Address)
	case reply.Status == 0, reply.Status == http.StatusUnauthorized:
		return err
	case reply.Status == http.StatusForbidden, hasMessage(err, "Unauthorized"): // iLO refuses a password with 400
		return c.explainStatus(http.MethodPost, sessionsPath, Reply{Status: http.StatusUnauthorized})
	}
	explained := fault.Errorf(fault.Of(err), "no session with %s: %s", c.config.Address, err.Error())
	if Absent(err) {
		return fault.Mark(explained, ErrNoService)
	}
	return explained
}

// sessionPathOf returns the path of a new session. The host of its address is ignored, since
// a BMC may know itself by another name.
func sessionPathOf(reply Reply) string {
	var resource Link
	_ = decode(sessionsPath, reply.Body, &resource) // the header is enough
	location, err := url.Parse(cmp.Or(reply.Header.Get("Location"), resource.Path))
	if err != nil || !strings.Contains(strings.ToLower(location.Path), "/sessions/") {
		return "" // nothing but a session is ever deleted
	}
	return location.EscapedPath()
}

// LogOut deletes the open session, after an interrupt too.
func (c *Conn) LogOut(ctx context.Context) error {
	session := c.config.Session
	defer func() { *session = Session{} }()
	if session.path == "" {
		return errors.New("the BMC did not say where it is")
	}
	ctx, cancel := WithGrace(ctx, sessionGrace)
	defer cancel()
	_, err := c.send(ctx, request{method: http.MethodDelete, link: session.path})
	if Absent(err) || Status(err) == http.StatusUnauthorized {
		return nil // it has ended already
	}
	return err
}

// WithGrace returns a context that ends some time after ctx does.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() {
		stop()
		cancel()
	}
}
