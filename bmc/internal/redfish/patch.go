package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// A Version is a resource as it was read, with the entity tags that a write may need.
type Version struct {
	Link
	BodyTag   string `json:"@odata.etag"`
	headerTag string
}

// readVersion is [Conn.Read] for a resource that may be patched. The version is the one
// that is embedded in the resource.
func (c *Conn) readVersion(ctx context.Context, link string, resource any, version *Version) error {
	reply, err := c.Get(ctx, link)
	if err != nil {
		return err
	}
	err = decode(link, reply.Body, resource)
	version.Path = reply.path // a write follows no redirect
	version.headerTag = reply.Header.Get("ETag")
	return err
}

// tags lists the forms of If-Match that one firmware or another insists on. The last is
// empty, and stands for no such header.
func (v Version) tags() []string {
	uncompressed := strings.Replace(cmp.Or(v.headerTag, v.BodyTag), `-gzip"`, `"`, 1)
	strong := strings.TrimPrefix(uncompressed, "W/")
	unquoted := strings.Trim(strong, `"`)

	var tags []string
	for _, tag := range []string{v.headerTag, v.BodyTag, uncompressed, strong, unquoted} {
		if tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return append(tags, "")
}

// Patch writes properties. It tries each form of If-Match in turn, but sends the write
// again only after the BMC has refused it outright.
func (c *Conn) Patch(ctx context.Context, v Version, properties any) error {
	body, err := json.Marshal(properties)
	if err != nil {
		return err
	}
	_, err = sendTagged(ctx, v, request{method: http.MethodPatch, link: v.Path, body: body}, c.write)
	return err
}

// sendTagged hands send the request with each form of If-Match, until the BMC does not refuse the tag.
func sendTagged(ctx context.Context, v Version, r request, send func(context.Context, request) (Reply, error)) (Reply, error) {
	var reply Reply
	var err error
	// A refusal of the request says more than a later complaint about the tag.
	var refusal error
	for _, tag := range append(v.tags(), "*") {
		if tag == "*" && !wantsOtherTag(err) {
			break
		}
		r.ifMatch = tag
		reply, err = send(ctx, r)
		if mayRefuseHeader(err) {
			refusal = err
		} else if !wantsOtherTag(err) {
			return reply, err
		}
	}
	return reply, cmp.Or(refusal, err)
}

// wantsOtherTag reports whether the BMC has found If-Match wrong or missing.
func wantsOtherTag(err error) bool {
	status := Status(err)
	return status == http.StatusPreconditionFailed || status == http.StatusPreconditionRequired
}

// mayRefuseHeader reports whether a refusal may be of the If-Match header itself.
func mayRefuseHeader(err error) bool {
	status := Status(err)
	return (status == http.StatusBadRequest || status == http.StatusNotImplemented) && !isAboutProperty(err)
}
