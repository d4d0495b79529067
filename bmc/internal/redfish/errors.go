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

// frontEndStatuses come from a front end that may have passed the request on.
var frontEndStatuses = []int{http.StatusSeeOther, http.StatusBadGateway, http.StatusGatewayTimeout}

// A statusError is an answer that says no.
type statusError struct {
	status int
	// messageIDs are those of the answer's messages, such as Base.1.4.PropertyNotWritable.
	messageIDs []string
	text       string
}

func (e *statusError) Error() string { return e.text }

// Status returns the HTTP status behind err, or 0 if no answer is behind it.
func Status(err error) int {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.status
	}
	return 0
}

// Absent reports whether err says that a resource is not there.
func Absent(err error) bool {
	status := Status(err)
	return status == http.StatusNotFound || status == http.StatusNotImplemented
}

// IgnoreAbsent returns err, or nil if err says that a resource is not there.
func IgnoreAbsent(err error) error {
	if Absent(err) {
		return nil
	}
	return err
}

// Rejected reports whether err says that a write was not valid and did nothing,
// so that another form of the write may be tried.
func Rejected(err error) bool {
	status := Status(err)
	return status == http.StatusBadRequest || status == http.StatusMethodNotAllowed
}

// isAboutProperty reports whether the BMC has objected to a property of the body.
func isAboutProperty(err error) bool {
	return hasMessage(err, ".Property") || hasMessage(err, "Password")
}

// explainStatus returns the error for an answer whose status is no success.
func (c *Conn) explainStatus(method, path string, reply Reply) error {
	refusal := &statusError{status: reply.Status}
	if reply.Status == http.StatusUnauthorized {
		refusal.text = fmt.Sprintf(
			"%s refused the password of %s; check the credential before trying again, as BMCs lock accounts",
			c.config.Address, c.config.Username)
		if c.config.Session != nil && c.config.Session.IsOpen() {
			refusal.text = c.config.Address + " has ended the session"
			return fault.Mark(fault.Wrap(fault.Unreachable, refusal), fault.ErrNotSent)
		}
		if c.config.Session == nil && !strings.Contains(strings.ToLower(reply.Header.Get("WWW-Authenticate")), "basic") {
			refusal.text += "; firmware that takes only sessions needs bmc.redfish.auth: session"
		}
		return fault.Mark(fault.Wrap(fault.Unreachable, refusal), fault.ErrAuth, fault.ErrNotSent)
	}

	status := strings.TrimSpace(fmt.Sprintf("%d %s", reply.Status, http.StatusText(reply.Status)))
	refusal.text = fmt.Sprintf("%s %s: %s", method, path, status)
	if reply.Status/100 == 3 {
		location := fault.Excerpt(reply.Header.Get("Location"), 200)
		refusal.text += fmt.Sprintf(": the redirect to %q is not followed", location)
	} else if said := errorInBody(reply); said != nil {
		ids, text := messagesOf(said)
		refusal.messageIDs = ids
		refusal.text += ": " + text
	}
	if method != http.MethodGet && slices.Contains(frontEndStatuses, reply.Status) {
		return outcomeUnknown(refusal)
	}
	return refusal
}

// errorInBody returns the Redfish error that an answer holds, or nil.
func errorInBody(reply Reply) *common.Error {
	said, ok := errors.AsType[*common.Error](common.ConstructError(reply.Status, reply.Body))
	if !ok || (said.Code == "" && len(said.ExtendedInfos) == 0) {
		return nil
	}
	return said
}

// outcomeUnknown says that a write may have been carried out. It keeps only the text and
// the class of err, whose marks may be about some later request.
func outcomeUnknown(err error) error {
	class := max(fault.Unreachable, fault.Of(err))
	return fault.Mark(fault.Wrap(class, errors.New(err.Error())), fault.ErrOutcomeUnknown)
}

// messagesOf returns the ids of the messages in a Redfish error, and their texts in one line.
func messagesOf(e *common.Error) (ids []string, text string) {
	var texts []string
	for _, info := range e.ExtendedInfos {
		ids = append(ids, info.MessageID)
		texts = append(texts, cmp.Or(info.Message, info.MessageID))
	}
	if len(ids) == 0 {
		ids = []string{e.Code}
		texts = []string{cmp.Or(e.Message, e.Code)}
	}
	return ids, fault.Excerpt(strings.Join(slices.Compact(texts), "; "), 400)
}

// isFromPinCheck reports whether err already says why a certificate was not trusted.
func isFromPinCheck(err error) bool {
	return errors.Is(err, fault.ErrTrust) || fault.Of(err) == fault.Usage
}

// explainNetwork words the error of a request that got no whole answer.
func explainNetwork(address string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	lookup, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case isFromPinCheck(err):
		return err
	case errors.Is(err, fault.ErrNotSent):
		// The error is from a dialer that has words of its own.
	case unresolved:
		return fault.Errorf(fault.Unreachable, "%s does not resolve: %s", lookup.Name, lookup.Err)
	case errors.Is(err, syscall.ECONNREFUSED):
		err = syscall.ECONNREFUSED
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		err = errors.New("the connection was closed before the answer came")
	}
	return fault.Errorf(fault.Unreachable, "%s: %w", address, err)
}

// explainHandshake words the error of a TLS handshake, with the setting that may help.
func explainHandshake(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		err = fault.Errorf(fault.Unreachable, "the certificate is not one of bmc.redfish.caFile: %w", err)
		return fault.Mark(err, fault.ErrTrust)
	}
	// crypto/tls has no exported type for an alert from the peer.
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case isFromPinCheck(err):
		return err
	case says("protocol version"):
		return fmt.Errorf("%w; for old firmware, lower minTlsVersion in its vendor profile", err)
	case says("handshake failure"), says("insufficient security"), says("cipher suite"):
		return fmt.Errorf("%w; for old firmware that has only RSA key exchange, set legacyCiphers in its vendor profile", err)
	default:
		return fmt.Errorf("TLS handshake: %w", err)
	}
}
