package redfish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// maxWaits is how many requests of a survey may go unanswered. Each can take a whole
// timeout, so the survey sends nothing more after that many.
const maxWaits = 3

// errMissing is for a body that says that its resource is not there, whatever its status.
var errMissing = &statusError{status: http.StatusNotFound, text: "the resource is not there"}

// A Survey reads many resources of one BMC, each at most once. A request that fails costs
// only its resource: the survey goes on, and [Survey.Err] tells of the failure afterwards.
type Survey struct {
	conn *Conn
	// expand is the value of $expand that puts a collection's members in place, or "".
	expand string
	// hasExpanded says that a collection has come with its members in place.
	hasExpanded bool

	answers  map[string]answer // by link
	failures []failure
	waits    int
	// stopped is the error after which no request is sent, or nil.
	stopped error
}

// An answer is the body of a resource, or the reason why there is none.
type answer struct {
	body []byte
	err  error
}

// A failure is a resource that could not be read.
type failure struct {
	link string
	err  error
}

// Survey starts a survey. It tries $expand, unless [Survey.ReadRoot] finds that the BMC lacks it.
func (c *Conn) Survey() *Survey {
	return &Survey{conn: c, expand: ".", answers: map[string]answer{}}
}

// ReadRoot learns whether the service offers $expand. It returns the link to the service's
// conditions, which is zero if there are none.
func (s *Survey) ReadRoot(ctx context.Context) Link {
	var root struct {
		ServiceConditions         Link
		ProtocolFeaturesSupported struct {
			ExpandQuery struct{ NoLinks, ExpandAll bool }
		}
	}
	if !s.Read(ctx, Link{Path: Root}, &root) {
		return Link{}
	}
	switch offered := root.ProtocolFeaturesSupported.ExpandQuery; {
	case offered.NoLinks:
		s.expand = "."
	case offered.ExpandAll:
		s.expand = "*"
	default:
		s.expand = ""
	}
	return root.ServiceConditions
}

// Read decodes a resource into v, and reports whether it has. A link that is zero or leads
// nowhere is no failure.
func (s *Survey) Read(ctx context.Context, link Link, v any) bool {
	if link.Path == "" {
		return false
	}
	err := s.decode(ctx, link.Path, v)
	s.fail(link.Path, IgnoreAbsent(err))
	return err == nil
}

// decode reads a resource into v, and leaves a failure to its caller.
func (s *Survey) decode(ctx context.Context, link string, v any) error {
	a, known := s.answers[link]
	if !known {
		a = s.ask(ctx, link)
		s.answers[link] = a
	}
	if a.err != nil {
		return a.err
	}
	return decode(link, a.body, v)
}

// ask sends one request, unless the survey has stopped.
func (s *Survey) ask(ctx context.Context, link string) answer {
	if s.stopped != nil {
		return answer{err: s.stopped}
	}
	reply, err := s.conn.Get(ctx, link)
	said := errorInPlaceOf(reply.Body)
	switch {
	case ctx.Err() != nil && err != nil, errors.Is(err, fault.ErrAuth), errors.Is(err, fault.ErrTrust):
		s.stopped = err
	case hasWaited(err):
		s.waits++
		if s.waits == maxWaits {
			s.stopped = err
		}
	case said != nil && saysMissing(said) && !Absent(err):
		err = errMissing
	case said != nil && err == nil:
		_, text := messagesOf(said)
		err = fmt.Errorf("GET %s: %s", link, text)
	}
	return answer{body: reply.Body, err: err}
}

// hasWaited reports whether err may have come only after a whole timeout.
func hasWaited(err error) bool {
	isBusy := Status(err) == http.StatusServiceUnavailable || Status(err) == http.StatusTooManyRequests
	return isBusy || errors.Is(err, fault.ErrTimeout) || errors.Is(err, ErrNoService)
}

// errorInPlaceOf returns the Redfish error that a body holds in place of a resource, or nil.
func errorInPlaceOf(body []byte) *common.Error {
	if !bytes.Contains(body, []byte(`"error"`)) {
		return nil
	}
	return errorInBody(Reply{Body: body})
}

func saysMissing(said *common.Error) bool {
	ids, _ := messagesOf(said)
	return slices.ContainsFunc(ids, func(id string) bool {
		return strings.HasSuffix(id, ".ResourceMissingAtURI") || strings.HasSuffix(id, ".ResourceNotFound")
	})
}

// fail notes that a resource could not be read, unless err is nil.
func (s *Survey) fail(link string, err error) {
	if err != nil && !s.hasFailed(link) {
		s.failures = append(s.failures, failure{link: link, err: err})
	}
}

func (s *Survey) hasFailed(link string) bool {
	return slices.ContainsFunc(s.failures, func(f failure) bool { return f.link == link })
}

// Err returns nil if every resource could be read. Otherwise it names the first few that could not.
func (s *Survey) Err() error {
	const mostNamed = 3
	if len(s.failures) == 0 {
		return nil
	}
	var causes []error
	for _, f := range s.failures[:min(mostNamed, len(s.failures))] {
		causes = append(causes, f.withPath())
		if s.stopped != nil && errors.Is(f.err, s.stopped) {
			break // the later failures only repeat this one
		}
	}
	err := causes[0]
	for _, cause := range causes[1:] {
		err = fault.Errorf(max(fault.Of(err), fault.Of(cause)), "%w; %w", err, cause)
	}
	if more := len(s.failures) - len(causes); more > 0 {
		err = fmt.Errorf("%w; and %d more", err, more)
	}
	if s.stopped != nil && !errors.Is(err, s.stopped) {
		err = fault.Errorf(max(fault.Of(err), fault.Of(s.stopped)), "%w; then %w", err, s.stopped)
	}
	return err
}

// withPath returns the error with the resource's path, which the error of a network lacks.
func (f failure) withPath() error {
	if strings.Contains(f.err.Error(), f.link) {
		return f.err
	}
	return fmt.Errorf("%s: %w", fault.Excerpt(f.link, 200), f.err)
}
