package redfish

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	maxRedirects = 5
	// firstBusyPause is for a busy BMC that names no pause. It doubles with each try.
	firstBusyPause = 500 * time.Millisecond
	// maxRetriesAtOnce is how often a busy BMC may ask for no pause at all.
	maxRetriesAtOnce = 2
)

var redirects = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// Get reads a resource. If the BMC is busy, Get waits and asks again. All the waits of a Conn
// together stay within the timeout, so that a walk of many resources ends too.
func (c *Conn) Get(ctx context.Context, link string) (Reply, error) {
	for retries := 0; ; retries++ {
		reply, err := c.followRedirects(ctx, link)
		if reply.Status != http.StatusServiceUnavailable && reply.Status != http.StatusTooManyRequests {
			return reply, err
		}
		pause := busyPause(reply, retries)
		if pause > c.config.Timeout-c.waited || (pause <= 0 && retries >= maxRetriesAtOnce) {
			return reply, err
		}
		c.waited += pause
		if err := progress.Sleep(ctx, pause); err != nil {
			return reply, err
		}
	}
}

// busyPause returns the pause that a busy BMC asks for, or else one that grows with the retries.
func busyPause(reply Reply, retries int) time.Duration {
	retryAfter := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	// A date counts from the BMC's own, since its clock is often wrong.
	until, untilErr := http.ParseTime(retryAfter)
	now, nowErr := http.ParseTime(reply.Header.Get("Date"))
	if untilErr == nil && nowErr == nil && until.After(now) {
		return until.Sub(now)
	}
	const mostDoublings = 3
	return firstBusyPause << min(retries, mostDoublings)
}

// followRedirects reads a resource, wherever on this BMC it has moved.
func (c *Conn) followRedirects(ctx context.Context, link string) (Reply, error) {
	var visited []string
	for {
		reply, err := c.do(ctx, request{method: http.MethodGet, link: link})
		visited = append(visited, reply.path)
		next, follows := c.redirectOf(reply)
		if !follows || len(visited) > maxRedirects || slices.Contains(visited, next) {
			return reply, err
		}
		link = next
	}
}

// redirectOf returns the path to which an answer redirects. It returns false unless that is
// on the same host and port, over HTTPS.
func (c *Conn) redirectOf(reply Reply) (string, bool) {
	location := reply.Header.Get("Location")
	from, err := url.Parse(reply.path)
	if err != nil || location == "" || !slices.Contains(redirects, reply.Status) {
		return "", false
	}
	to, err := from.Parse(location)
	if err != nil {
		return "", false
	}
	if to.Host != "" && to.Scheme == "" {
		to.Scheme = "https" // as the request was
	}
	leavesService := !strings.HasPrefix(to.Path, Root) || strings.Contains(to.Path, "..")
	if c.config.Restricted && leavesService {
		return "", false
	}
	path, err := c.localPath(to.String())
	return path, err == nil
}
