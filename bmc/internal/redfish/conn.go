// Package redfish speaks Redfish to one BMC.
//
// It takes errors and the types of most resources from gofish, but not gofish's client, which
// costs requests and loses the order of members. Sensors have types of their own here, since
// gofish reads a missing value as zero.
//
// A [Conn] logs in with basic authentication, so that there is no session to leave behind.
// For firmware that refuses that, it can be given a [Session].
package redfish

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// Root is the path of the service.
const Root = "/redfish/v1"

const (
	maxHeaders = 1 << 20
	maxBody    = 32 << 20
)

var successes = []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent}

// Config says how to reach a BMC.
type Config struct {
	Address  string // host:port
	Username string
	Password secrets.Value
	Timeout  time.Duration // of one request
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	TLS      *tls.Config
	// Session, if set, takes the place of basic authentication.
	Session *Session
	// Restricted follows no redirect that leaves the service.
	Restricted bool
}

// A Conn is one connection to a BMC, made with the first request. It is for one
// goroutine.
type Conn struct {
	config    Config
	transport *http.Transport
	// dials ends with Close. It stops a dial that net/http carries on after its request gave up.
	dials       context.Context
	cancelDials context.CancelFunc
	// loginErr is set once a login has failed. Nothing is sent after that, as BMCs lock accounts.
	loginErr error
	// tokenIsFresh says that the session's token was issued or accepted on this Conn.
	tokenIsFresh bool
	// waited is how long reads have waited for a busy BMC.
	waited time.Duration
}

// New returns a Conn that has sent nothing yet.
func New(config Config) *Conn {
	c := &Conn{config: config}
	c.dials, c.cancelDials = context.WithCancel(context.Background())
	c.transport = &http.Transport{DialTLSContext: c.dial, DisableCompression: true, MaxResponseHeaderBytes: maxHeaders}
	return c
}

// Close ends the connection.
func (c *Conn) Close() {
	c.cancelDials()
	c.transport.CloseIdleConnections()
}

func (c *Conn) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(c.dials, cancel)
	defer stop()

	plain, err := c.config.Dial(ctx, network, c.config.Address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(plain, c.config.TLS)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, explainHandshake(err)
	}
	return secure, nil
}

// A Reply is a BMC's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// path is where the answer came from.
	path string
}

// Read decodes a resource into v. A field of an unexpected type stays zero.
func (c *Conn) Read(ctx context.Context, link string, v any) error {
	reply, err := c.Get(ctx, link)
	if err != nil {
		return err
	}
	return decode(link, reply.Body, v)
}

// decode reads the JSON object that link has answered with. It passes over mistyped fields.
func decode(link string, body []byte, v any) error {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	err := json.Unmarshal(body, v)
	_, onlyMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	isJSON := err == nil || onlyMistyped
	if !isJSON || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return fmt.Errorf("the answer to %s is not a JSON object: %q", link, fault.Excerpt(string(body), 60))
	}
	return nil
}

// A request is what is sent to the BMC.
type request struct {
	method string
	// link is a path, or a URL on this BMC.
	link string
	// body is JSON, or nil.
	body []byte
	// ifMatch is the value of the If-Match header, if there is to be one.
	ifMatch string
	// secret is a password in the body. It is hidden in the answer, where a BMC may quote it.
	secret secrets.Value
	// isLogin says that the request opens a session, and so changes nothing that matters.
	isLogin bool
}

// do sends one request, once, after a login if that is due. An answer whose status is no
// success comes with an error.
func (c *Conn) do(ctx context.Context, r request) (Reply, error) {
	if c.loginErr == nil && c.config.Session.isDue() {
		c.loginErr = c.logIn(ctx)
	}
	if c.loginErr != nil {
		return Reply{}, c.loginErr
	}
	reply, err := c.send(ctx, r)
	if reply.Status != http.StatusUnauthorized {
		c.tokenIsFresh = c.tokenIsFresh || reply.Status != 0
		return reply, err
	}
	if session := c.config.Session; session != nil && !c.tokenIsFresh {
		// The session of an earlier Conn has ended, as it does when the BMC restarts. No
		// password was refused, and the request has done nothing.
		*session = Session{}
		return c.do(ctx, r)
	}
	c.loginErr = err
	return reply, err
}

// send is do without the login.
func (c *Conn) send(ctx context.Context, r request) (_ Reply, err error) {
	path, err := c.localPath(r.link)
	if err != nil {
		return Reply{}, err
	}
	ctx, span := progress.Start(ctx, progress.Info{
		Kind:    progress.Call,
		Name:    "redfish",
		Host:    c.config.Address,
		Method:  r.method,
		Path:    path,
		Timeout: c.config.Timeout,
	})
	defer func() { span.End(err) }()

	limited, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	reply, err := c.roundTrip(httptrace.WithClientTrace(limited, trace), r, path)
	span.SetHTTPStatus(reply.Status)
	reply.path = path
	reply.Body = withoutSecret(reply.Body, r.secret)

	switch {
	case err == nil && slices.Contains(successes, reply.Status):
		return reply, nil
	case err == nil:
		return reply, c.explainStatus(r.method, path, reply)
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		err = fault.Errorf(fault.Unreachable, "no answer from %s within %v", c.config.Address, c.config.Timeout)
		err = fault.Mark(err, fault.ErrTimeout)
	default:
		err = explainNetwork(c.config.Address, err)
	}
	if !connected.Load() {
		return Reply{}, fault.Mark(err, fault.ErrNotSent, ErrNoService)
	}
	if r.method != http.MethodGet && !r.isLogin {
		return Reply{}, fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	return Reply{}, err
}

// roundTrip returns the whole answer, whatever its status. It goes straight to the
// transport, which follows no redirect.
func (c *Conn) roundTrip(ctx context.Context, r request, path string) (Reply, error) {
	httpRequest, err := c.newHTTPRequest(ctx, r, path)
	if err != nil {
		return Reply{}, err
	}
	response, err := c.transport.RoundTrip(httpRequest)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if len(body) > maxBody {
		err = fmt.Errorf("the answer was cut off at %d MiB", maxBody>>20)
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: body}, err
}

func (c *Conn) newHTTPRequest(ctx context.Context, r request, path string) (*http.Request, error) {
	host := strings.TrimSuffix(c.config.Address, ":443")
	host = strings.Replace(host, "%", "%25", 1) // the zone of an IPv6 address
	httpRequest, err := http.NewRequestWithContext(ctx, r.method, "https://"+host+path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	header := httpRequest.Header
	header.Set("User-Agent", "clusterctl")
	header.Set("Accept", "application/json")
	header.Set("OData-Version", "4.0")
	if r.ifMatch != "" {
		header.Set("If-Match", r.ifMatch)
	}
	if r.body != nil {
		header.Set("Content-Type", "application/json")
	}
	password := c.config.Password.Reveal()
	switch {
	case r.isLogin:
	case c.config.Session != nil:
		header.Set("X-Auth-Token", c.config.Session.token.Reveal())
	case c.config.Username != "" && password != "":
		httpRequest.SetBasicAuth(c.config.Username, password)
	}
	return httpRequest, nil
}

// localPath turns a link into a path on this BMC. It refuses a link to another host, since
// the password would go there too.
func (c *Conn) localPath(link string) (string, error) {
	u, err := url.Parse(link)
	if err != nil || !strings.HasPrefix(u.Path, "/") {
		return "", fmt.Errorf("the link %q is not a path", fault.Excerpt(link, 200))
	}
	isAbsolute := u.Host != "" || u.Scheme != ""
	if isAbsolute && !c.isOwnOrigin(u) {
		return "", fmt.Errorf("the link %q leads to another host, and is not followed", fault.Excerpt(link, 200))
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u.RequestURI(), nil
}

func (c *Conn) isOwnOrigin(u *url.URL) bool {
	host, port, _ := net.SplitHostPort(c.config.Address)
	samePort := u.Port() == port || (u.Port() == "" && port == "443")
	return u.Scheme == "https" && strings.EqualFold(u.Hostname(), host) && samePort
}
