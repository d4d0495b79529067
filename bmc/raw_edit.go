package bmc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A PatchRequest is a JSON object of properties for a Redfish resource. Its fields are as in a
// [PostRequest]. A boot override also gets the check for nodes that are armed for a reinstall.
type PatchRequest PostRequest

// A DeleteRequest names a Redfish resource. If the path looks like a reset, a [change.Guard] checks it.
type DeleteRequest struct {
	// Path is read as in [Client.Get].
	Path string
	// Jobs and AllowReinstall are as in a [PostRequest].
	Jobs           change.JobCheck
	AllowReinstall bool
}

// A rawEdit is a patch or a deletion that has been checked. A deletion has no body.
type rawEdit struct{ rawPost }

// PlanPatch plans to write properties of a resource on each node's BMC, with the resource's ETag.
// The properties are read back, unless one is a secret. Each result is as in [Client.PlanPost].
//
// Where a BMC serves several nodes, a path in another node's system is refused. For a path in no
// system, the preview names the BMC's other nodes in [change.Gate.Known].
func (c *Client) PlanPatch(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r PatchRequest,
) (*change.Plan[fanout.Results[json.RawMessage]], error) {
	edit, err := parseEdit(r.Path)
	if err != nil {
		return nil, err
	}
	body, fields, isObject := parseObject(r.Body)
	if !isObject || len(fields) == 0 {
		return nil, fault.Errorf(fault.Usage, `the body is not a JSON object with properties; write one such as '{"AssetTag": "A1"}'`)
	}
	edit.body = body
	edit.effect = postEffect(edit.plainPath, fields) | patchEffect(fields)
	return edit.plan(ctx, c, g, nodes, changeSpec[json.RawMessage]{
		verb:   "send a patch to",
		text:   fmt.Sprintf("PATCH %s %s", edit.path, redact(body)),
		checks: c.options.Checks.With(r.Jobs, r.AllowReinstall),
	})
}

// PlanDelete plans to delete a resource on each node's BMC, and to read back that it is gone.
// All else is as in [Client.PlanPatch].
func (c *Client) PlanDelete(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r DeleteRequest,
) (*change.Plan[fanout.Results[json.RawMessage]], error) {
	edit, err := parseEdit(r.Path)
	if err != nil {
		return nil, err
	}
	edit.effect = postEffect(edit.plainPath, nil)
	return edit.plan(ctx, c, g, nodes, changeSpec[json.RawMessage]{
		verb:   "delete a Redfish resource of",
		text:   "DELETE " + edit.path,
		checks: c.options.Checks.With(r.Jobs, r.AllowReinstall),
	})
}

// parseEdit checks a path. It must be a plain resource, since it is read before the guard is asked.
func parseEdit(typed string) (rawEdit, error) {
	path, err := resourcePath(typed)
	if err != nil {
		return rawEdit{}, err
	}
	if err := checkPlainResource(path); err != nil {
		return rawEdit{}, err
	}
	u, err := url.Parse(path)
	if err != nil {
		return rawEdit{}, fault.Wrap(fault.Usage, err)
	}
	return rawEdit{rawPost{path: path, plainPath: u.Path}}, nil
}

// patchEffect judges what the properties of a patch would do to its node, beyond postEffect.
// A boot override counts as a start, since it is what sends an armed node into its reinstall.
func patchEffect(fields map[string]json.RawMessage) change.Effect {
	var effect change.Effect
	for name, value := range fields {
		switch strings.ToLower(name) {
		case "powerstate", "powerenabled":
			effect |= change.Restarts
		case "boot":
			var boot map[string]any
			_ = json.Unmarshal(value, &boot) // what is no object does not disable the override
			if len(boot) != 1 || boot["BootSourceOverrideEnabled"] != string(Disabled) {
				effect |= change.Starts
			}
		}
	}
	return effect
}

// plan completes the spec with what a patch and a deletion have in common.
func (e rawEdit) plan(
	ctx context.Context,
	c *Client,
	g change.Gate,
	nodes nodeset.Set,
	spec changeSpec[json.RawMessage],
) (*change.Plan[fanout.Results[json.RawMessage]], error) {
	spec.unchecked = "whether each node has this path"
	spec.redfishOnly = true
	spec.recipient = toBMC
	spec.effect = e.effect
	spec.neighbours = func(ctx context.Context, f *fleet) (map[string]nodeset.Set, error) {
		return f.neighboursReachedBy(ctx, g, e.plainPath)
	}
	spec.op = func(ctx context.Context, c *call) (json.RawMessage, error) {
		send := func(d *redfishDriver, ctx context.Context) (json.RawMessage, error) { return e.send(ctx, c, d.conn) }
		return overRedfish(send)(ctx, c)
	}
	return planChange(ctx, c, g, nodes, spec)
}

func (e rawEdit) send(ctx context.Context, c *call, conn *redfish.Conn) (json.RawMessage, error) {
	version, before, err := conn.Inspect(ctx, e.path)
	writeOnly := redfish.Status(err) == http.StatusMethodNotAllowed
	if err != nil && !writeOnly {
		return nil, notSent(err)
	}
	if err := c.admit(ctx); err != nil {
		return nil, err
	}
	reply, writeErr := conn.Edit(ctx, version, e.body)
	switch {
	case writeOnly, !bytes.Equal(redact(e.body), e.body): // after a new password, a read would be a failed login
		err = writeErr
	case e.body == nil:
		err = proveWrite(ctx, "the deletion", writeErr, e.deletionProof(conn, before))
	case writeErr != nil && firstMismatch("", decodeObject(e.body), decodeObject(before)) == "":
		err = writeErr // no read can show that this patch has arrived
	default:
		err = proveWrite(ctx, "the patch", writeErr, e.patchProof(conn))
	}
	if err != nil {
		return nil, err
	}
	if writeErr != nil {
		reply.Body = nil // what came of a lost reply is no answer
	}
	return jsonAnswer(e.path, reply.Body)
}

// deletionProof wants the resource gone. Firmware keeps a collection or the slot of an account,
// and only empties it.
func (e rawEdit) deletionProof(conn *redfish.Conn, before []byte) proof {
	return func(ctx context.Context) (string, error) {
		reply, err := conn.Get(ctx, e.path)
		if redfish.Absent(err) || redfish.Status(err) == http.StatusGone {
			return "", nil
		}
		if err != nil || wasEmptied(decodeObject(before), decodeObject(reply.Body)) {
			return "", err
		}
		return "the resource is still there", nil
	}
}

// wasEmptied reports whether a collection has lost its members, or a slot its account or its
// destination. Other differences prove nothing, since clocks and readings change by themselves.
func wasEmptied(before, after map[string]any) bool {
	if members, isCollection := after["Members"].([]any); isCollection {
		earlier, _ := before["Members"].([]any)
		return len(members) == 0 || len(members) < len(earlier) // a log gets an entry about its clearing
	}
	return slices.ContainsFunc([]string{"UserName", "Destination", "CertificateString"}, func(name string) bool {
		return !isBlank(before[name]) && isBlank(after[name])
	})
}

func isBlank(value any) bool { return value == nil || value == "" }

// patchProof wants the properties in the resource, or in its settings for the next start.
func (e rawEdit) patchProof(conn *redfish.Conn) proof {
	written := decodeObject(e.body)
	return func(ctx context.Context) (string, error) {
		reply, err := conn.Get(ctx, e.path)
		if err != nil {
			return "", err
		}
		mismatch := firstMismatch("", written, decodeObject(reply.Body))
		var resource struct {
			Settings struct{ SettingsObject redfish.Link } `json:"@Redfish.Settings"`
		}
		_ = json.Unmarshal(reply.Body, &resource) // a body that cannot be read names no settings
		if mismatch == "" || resource.Settings.SettingsObject.Path == "" {
			return mismatch, nil
		}
		reply, err = conn.Get(ctx, resource.Settings.SettingsObject.Path)
		if err == nil && firstMismatch("", written, decodeObject(reply.Body)) == "" {
			return "", nil
		}
		return mismatch, redfish.IgnoreAbsent(err)
	}
}

// decodeObject returns nil for anything but a JSON object.
func decodeObject(body []byte) map[string]any {
	var object map[string]any
	_ = json.Unmarshal(bytes.TrimPrefix(body, []byte(byteOrderMark)), &object)
	return object
}

// firstMismatch names a property that was written and reads otherwise, or returns "". It passes
// over what cannot read as it was written: annotations, the clock, and null, which erases a
// value or stands for one that cannot be read.
func firstMismatch(prefix string, written, read map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		want := written[name]
		got, isThere := read[name]
		if strings.Contains(name, "@") || name == "DateTime" || want == nil || (isThere && got == nil) {
			continue
		}
		if inner, isObject := want.(map[string]any); isObject {
			innerRead, _ := got.(map[string]any)
			if mismatch := firstMismatch(prefix+name+".", inner, innerRead); mismatch != "" {
				return mismatch
			}
			continue
		}
		switch {
		case !isThere:
			return fmt.Sprintf("the resource has no %s%s", prefix, name)
		case readsAs(want, got):
		case isSecret(name):
			return fmt.Sprintf("%s%s reads otherwise", prefix, name)
		default:
			return fmt.Sprintf("%s%s reads %q", prefix, name, fmt.Sprint(got))
		}
	}
	return ""
}

// readsAs reports whether a value that is no object reads as it was written. Firmware pads an
// array to its own length. Objects and nulls in an array edit it by position, and so always pass.
func readsAs(written, read any) bool {
	want, isArray := written.([]any)
	if !isArray {
		return reflect.DeepEqual(written, read)
	}
	editsByPosition := slices.ContainsFunc(want, func(member any) bool {
		_, isObject := member.(map[string]any)
		return isObject || member == nil
	})
	got, _ := read.([]any)
	want = slices.DeleteFunc(slices.Clone(want), isBlank)
	got = slices.DeleteFunc(slices.Clone(got), isBlank)
	if len(want) == 0 {
		return editsByPosition || len(got) == 0
	}
	return editsByPosition || (len(got) >= len(want) && reflect.DeepEqual(want, got[:len(want)]))
}
