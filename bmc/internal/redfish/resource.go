package redfish

import (
	"context"
	"net/http"
)

// Inspect reads any resource before a write to it, and returns its tags and its body.
func (c *Conn) Inspect(ctx context.Context, link string) (Version, []byte, error) {
	var v Version
	reply, err := c.Get(ctx, link)
	if err == nil {
		_ = decode(link, reply.Body, &v) // a body that is no JSON object only lacks a tag
		v.headerTag = reply.Header.Get("ETag")
	}
	v.Path = link
	return v, reply.Body, err
}

// Edit sends a PATCH or a DELETE with If-Match as [Conn.Patch] does, and returns the answer.
// The body of a DELETE is nil.
func (c *Conn) Edit(ctx context.Context, v Version, body []byte) (Reply, error) {
	method := http.MethodPatch
	if body == nil {
		method = http.MethodDelete
	}
	return sendTagged(ctx, v, request{method: method, link: v.Path, body: body}, c.write)
}
