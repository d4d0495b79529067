package bmc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const byteOrderMark = "\ufeff"

// Get reads a Redfish resource from each node's BMC. A path without a leading
// slash starts at /redfish/v1. Passwords and hashes among BIOS attributes are
// hidden. If the path is refused, there are no results.
func (c *Client) Get(ctx context.Context, nodes nodeset.Set, path string) (fanout.Results[json.RawMessage], error) {
	path, err := resourcePath(path)
	if err != nil {
		return nil, err
	}
	if c.options.Restricted {
		if err := checkPlainResource(path); err != nil {
			return nil, err
		}
	}
	get := func(d *redfishDriver, ctx context.Context) (json.RawMessage, error) {
		reply, err := d.conn.Get(ctx, path)
		if err != nil {
			return nil, err
		}
		if c.options.Restricted {
			reply.Body = redact(reply.Body)
		}
		return jsonAnswer(path, reply.Body)
	}
	results := readAll(ctx, c.locateAll(nodes).redfishOnly(), "get", overRedfish(get))
	return results, results.Err()
}

// jsonAnswer checks the body that path has answered with, and hides secret BIOS attributes.
// It returns nil for an empty body.
func jsonAnswer(path string, body []byte) (json.RawMessage, error) {
	body = bytes.TrimPrefix(body, []byte(byteOrderMark))
	body = bytes.TrimSpace(body)
	if len(body) == 0 {
		return nil, nil
	}
	if !json.Valid(body) {
		return nil, fmt.Errorf("the answer to %s is not JSON", path)
	}
	if bytes.Contains(body, []byte(`"Attributes"`)) {
		body = redact(body)
	}
	return body, nil
}

// A PostRequest is a JSON object for a Redfish path. If the request looks like a reset of
// any kind, a [change.Guard] checks it.
type PostRequest struct {
	// Path is read as in [Client.Get].
	Path string
	Body json.RawMessage
	// Jobs is as in a [PowerRequest], and matters only for a reset.
	Jobs change.JobCheck
	// AllowReinstall is as in a [PowerRequest], and matters only for a reset.
	AllowReinstall bool
}

// A rawPost is a [PostRequest] that has been checked.
type rawPost struct {
	path string
	// plainPath is the path as the BMC reads it: decoded, and without its query.
	plainPath string
	body      []byte
	effect    change.Effect
}

// PlanPost plans to post to each node's BMC. Each result is the answer, or that of
// the task which the post started. It is nil if the answer had no body.
//
// Where a BMC serves several nodes, a reset of another node's system is refused. For a reset
// that may reach them all, the guard also checks the BMC's other nodes in [change.Gate.Known].
func (c *Client) PlanPost(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r PostRequest,
) (*change.Plan[fanout.Results[json.RawMessage]], error) {
	post, err := r.parse()
	if err != nil {
		return nil, err
	}
	spec := changeSpec[json.RawMessage]{
		verb:        "post to",
		text:        fmt.Sprintf("POST %s %s", post.path, redact(post.body)),
		unchecked:   "whether each node has this path",
		redfishOnly: true,
		recipient:   toBMC,
		effect:      post.effect,
		checks:      c.options.Checks.With(r.Jobs, r.AllowReinstall),
		op:          post.send,
	}
	if post.isReset() {
		spec.neighbours = func(ctx context.Context, f *fleet) (map[string]nodeset.Set, error) {
			return f.neighboursReachedBy(ctx, g, post.plainPath)
		}
	}
	return planChange(ctx, c, g, nodes, spec)
}

func (r PostRequest) parse() (rawPost, error) {
	path, err := resourcePath(r.Path)
	if err != nil {
		return rawPost{}, err
	}
	u, err := url.Parse(path)
	if err != nil {
		return rawPost{}, fault.Wrap(fault.Usage, err)
	}
	body, fields, isObject := parseObject(r.Body)
	if !isObject {
		return rawPost{}, fault.Errorf(fault.Usage,
			`the body is not a JSON object; write one such as '{"ResetType": "On"}', or '{}'`)
	}
	return rawPost{path: path, plainPath: u.Path, body: body, effect: postEffect(u.Path, fields)}, nil
}

// parseObject returns a JSON object without its white space, and the object's fields.
func parseObject(text []byte) (compact []byte, fields map[string]json.RawMessage, ok bool) {
	var buffer bytes.Buffer
	if err := json.Compact(&buffer, bytes.TrimPrefix(text, []byte(byteOrderMark))); err != nil {
		return nil, nil, false
	}
	if err := json.Unmarshal(buffer.Bytes(), &fields); err != nil {
		return nil, nil, false
	}
	return buffer.Bytes(), fields, fields != nil // null is no object
}

func (p rawPost) isReset() bool { return p.effect != 0 }

// send is the operation for one node.
func (p rawPost) send(ctx context.Context, c *call) (json.RawMessage, error) {
	post := overRedfish(func(d *redfishDriver, ctx context.Context) (json.RawMessage, error) {
		if p.isReset() {
			// Connecting can take seconds, so it is done before the guard is asked.
			if err := d.connect(ctx); err != nil {
				return nil, notSent(err)
			}
			if err := c.admit(ctx); err != nil {
				return nil, err
			}
		}
		reply, err := d.conn.Post(ctx, p.path, p.body)
		if err != nil {
			return nil, err
		}
		return jsonAnswer(p.path, reply.Body)
	})
	return post(ctx, c)
}

// connect opens the connection with a read of the service's root. An HTTP error is no
// obstacle, except that a wrong password is tried only once.
func (d *redfishDriver) connect(ctx context.Context) error {
	_, err := d.conn.Get(ctx, redfish.Root)
	if redfish.Status(err) != 0 && !isFinal(err) {
		return nil
	}
	return err
}
