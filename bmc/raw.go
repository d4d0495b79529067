package bmc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const hidden = "[hidden]"

var (
	secretName = regexp.MustCompile(`(?i:passw|passphrase|pwd|hash|salt|secret|token|community|psk|(?:private|auth\w*|license|encryption)_?key)|(?:^|[^a-zA-Z])(?i:pass)$|[a-z]Pass$`)
	// property matches a string, and if it is a name, the string that is its value.
	property   = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(?:(\s*:\s*)("(?:[^"\\]|\\.)*"))?`)
	jsonHidden = []byte(`"` + hidden + `"`)
)

func isSecret(name string) bool { return secretName.MatchString(name) }

// redact hides the texts of secret properties, and leaves all else byte for byte.
func redact(document []byte) []byte {
	return property.ReplaceAllFunc(document, func(match []byte) []byte {
		if parts := property.FindSubmatch(match); len(parts[3]) > len(`""`) && isSecret(string(bytes.Trim(parts[1], `"`))) {
			return bytes.Join([][]byte{parts[1], parts[2], jsonHidden}, nil)
		}
		return match
	})
}

func document(path string, body []byte) (json.RawMessage, error) {
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) == 0 {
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

// Get reads a Redfish resource from each node's BMC. A path without a leading
// slash starts at /redfish/v1. Passwords and hashes among BIOS attributes are
// hidden. For a path that is none there are no results.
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
	results := readAll(ctx, c.fleet(nodes, Redfish), "get", overRedfish(func(d *redfishDriver, ctx context.Context) (json.RawMessage, error) {
		reply, err := d.conn.Get(ctx, path)
		if err != nil {
			return nil, err
		} else if c.options.Restricted {
			reply.Body = redact(reply.Body)
		}
		return document(path, reply.Body)
	}))
	return results, results.Err()
}

// A PostRequest is a JSON object for a Redfish path, which is read as in [Client.Get].
type PostRequest struct {
	Path string
	Body json.RawMessage
	// Jobs and AllowReinstall are as in a [PowerRequest]. They matter only if the request
	// looks like a reset of any kind, which a [change.Guard] checks.
	Jobs           change.JobCheck
	AllowReinstall bool
}

// PlanPost plans to post to each node's BMC. Each result is the answer, or that of
// the task which it started, and nil if there was none.
func (c *Client) PlanPost(ctx context.Context, g change.Gate, nodes nodeset.Set, r PostRequest) (*change.Plan[fanout.Results[json.RawMessage]], error) {
	path, err := resourcePath(r.Path)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	var fields map[string]json.RawMessage
	if err = json.Compact(&body, bytes.TrimPrefix(r.Body, []byte("\ufeff"))); err != nil || json.Unmarshal(body.Bytes(), &fields) != nil || fields == nil {
		return nil, fault.Errorf(fault.Usage, `the body is not a JSON object; write one such as '{"ResetType": "On"}', or '{}'`)
	}
	plain, _ := url.PathUnescape(strings.Split(path, "?")[0]) // it has been parsed
	effect := postEffect(plain, fields)
	return plan(ctx, c, g, nodes, order[json.RawMessage]{
		verb: "post to", text: fmt.Sprintf("POST %s %s", path, redact(body.Bytes())), protocols: []Protocol{Redfish},
		effect: effect, checks: c.options.Checks.With(r.Jobs, r.AllowReinstall),
		reach: func(ctx context.Context, f *fleet) (map[string]nodeset.Set, error) {
			if effect == 0 {
				return nil, nil
			}
			return f.neighboursReachedBy(ctx, g, plain)
		},
		wholeBMC: true, asks: "whether each node has this path",
		op: func(ctx context.Context, k *call) (json.RawMessage, error) {
			return k.post(ctx, path, body.Bytes(), effect)
		},
	})
}

func (k *call) post(ctx context.Context, path string, body []byte, effect change.Effect) (answer json.RawMessage, err error) {
	err = k.visit(ctx, Redfish, func(d driver) error {
		conn := d.(*redfishDriver).conn
		if effect != 0 {
			// This opens the connection, which can take seconds, before the guard is asked.
			// An HTTP error is no obstacle, except that a wrong password is tried only once.
			_, err := conn.Get(ctx, redfish.Root)
			if err != nil && (redfish.Status(err) == 0 || isFinal(err)) {
				return notSent(err)
			}
			if err := k.admit(ctx); err != nil {
				return err
			}
		}
		reply, err := conn.Post(ctx, path, body)
		if err != nil {
			return err
		}
		answer, err = document(path, reply.Body)
		return err
	})
	return answer, err
}
