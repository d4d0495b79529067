package redfish

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"github.com/stmcginnis/gofish/common"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrNoService marks a failure to find Redfish at the address at all.
var ErrNoService = errors.New("no Redfish service")

// A statusError is an answer that says no.
type statusError struct {
	status int
	ids    []string // of its messages, such as Base.1.4.PropertyNotWritable
	text   string
}

func (e *statusError) Error() string { return e.text }

// Status returns the HTTP status behind err, or 0 if no answer is behind it.
func Status(err error) int {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.status
	}
	return 0
}

// Absent reports whether err says that a resource is not there.
func Absent(err error) bool {
	return Status(err) == http.StatusNotFound || Status(err) == http.StatusNotImplemented
}

func aboutProperty(err error) bool {
	refused, ok := errors.AsType[*statusError](err)
	return ok && slices.ContainsFunc(refused.ids, func(id string) bool { return strings.Contains(id, ".Property") })
}

func (c *Conn) refusal(method, path string, reply Reply, cause error) error {
	refused := &statusError{status: reply.Status}
	refused.text = strings.TrimSpace(fmt.Sprintf("%s %s: %d %s", method, path, reply.Status, http.StatusText(reply.Status)))
	switch {
	case reply.Status == http.StatusUnauthorized:
		refused.text = fmt.Sprintf("%s refused the password of %s; check the credential before trying again, as BMCs lock accounts",
			c.config.Address, c.config.Username)
		return fault.Mark(fault.Wrap(fault.Unreachable, refused), fault.ErrAuth, fault.ErrNotSent)
	case reply.Status/100 == 3:
		refused.text += fmt.Sprintf(": the redirect to %q is not followed", fault.Excerpt(reply.Header.Get("Location"), 200))
	default:
		if said, ok := errors.AsType[*common.Error](cause); ok && (said.Code != "" || len(said.ExtendedInfos) > 0) {
			var text string
			refused.ids, text = messages(said)
			refused.text += ": " + text
		}
	}
	// These come from a front end that may have passed the request on.
	unsure := []int{http.StatusSeeOther, http.StatusBadGateway, http.StatusGatewayTimeout}
	if method != http.MethodGet && slices.Contains(unsure, reply.Status) {
		return unknownOutcome(refused)
	}
	return refused
}

// unknownOutcome hides the marks of err, which are about some later request.
func unknownOutcome(err error) error {
	return fault.Mark(fault.Wrap(max(fault.Unreachable, fault.Of(err)), errors.New(err.Error())), fault.ErrOutcomeUnknown)
}

func messages(e *common.Error) (ids []string, text string) {
	var texts []string
	for _, info := range e.ExtendedInfos {
		ids, texts = append(ids, info.MessageID), append(texts, cmp.Or(info.Message, info.MessageID))
	}
	if len(ids) == 0 {
		ids, texts = []string{e.Code}, []string{cmp.Or(e.Message, e.Code)}
	}
	return ids, fault.Excerpt(strings.Join(slices.Compact(texts), "; "), 400)
}

func explainNetwork(address string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	var lookup *net.DNSError
	switch {
	case errors.Is(err, fault.ErrTrust), fault.Of(err) == fault.Usage:
		return err
	case errors.Is(err, fault.ErrNotSent): // from a dialer that has words of its own
	case errors.As(err, &lookup):
		return fault.Errorf(fault.Unreachable, "%s does not resolve: %s", lookup.Name, lookup.Err)
	case errors.Is(err, syscall.ECONNREFUSED):
		err = syscall.ECONNREFUSED
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		err = errors.New("the connection was closed before the answer came")
	}
	return fault.Errorf(fault.Unreachable, "%s: %w", address, err)
}

func explainHandshake(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Mark(fault.Errorf(fault.Unreachable, "the certificate is not one of bmc.redfish.caFile: %w", err), fault.ErrTrust)
	}
	// crypto/tls has no exported type for an alert from the peer.
	switch text := err.Error(); {
	case errors.Is(err, fault.ErrTrust), fault.Of(err) == fault.Usage: // from the check of the pin
		return err
	case strings.Contains(text, "protocol version"):
		return fmt.Errorf("%w; for old firmware, lower minTlsVersion in its vendor profile", err)
	case strings.Contains(text, "handshake failure"), strings.Contains(text, "insufficient security"), strings.Contains(text, "cipher suite"):
		return fmt.Errorf("%w; for old firmware that has only RSA key exchange, set legacyCiphers in its vendor profile", err)
	}
	return fmt.Errorf("TLS handshake: %w", err)
}
