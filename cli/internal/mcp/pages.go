package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// This file divides an output that is too large into pages, and keeps them for next_page. All pages
// are made at once. So a cursor runs nothing, and no row can move from one page to another.

const (
	maxPages       = 256 // of one output
	maxPagedCalls  = 16  // whose pages are kept
	pagingOverhead = 256 // bytes that a page leaves for its paging
	leastRoom      = 256 // bytes in which the rows of a page can still be divided
)

// paging are the fields that an output gets if it is too large for one result.
type paging struct {
	Folded    bool   `json:"folded,omitempty" jsonschema:"Nodes with equal rows share one row, which has their set"`
	Truncated bool   `json:"truncated,omitempty" jsonschema:"A text that ends in … was cut, or the last rows are left out; ask for less"`
	Total     int    `json:"total,omitempty" jsonschema:"The rows of all pages"`
	Page      int    `json:"page,omitempty"`
	Pages     int    `json:"pages,omitempty"`
	Cursor    string `json:"cursor,omitempty" jsonschema:"Give it to next_page. The last page has none"`
}

// rows are the content of an output, in a form that can be divided.
type rows interface {
	// divide returns the pages without their paging, each a JSON object that should take at most room
	// bytes. Of the paging it sets Folded, Truncated and Total.
	divide(room int) ([]string, paging)
}

// errIndivisible is for an output whose parts are too large even one by one.
var errIndivisible = fmt.Errorf("the result cannot be divided into pages of %d KiB", maxResult>>10)

// paginate returns the pages of content. Their cursors start with id.
func paginate(id string, content rows) ([]string, error) {
	const fits = maxResult - pagingOverhead
	for room := fits; room >= leastRoom; {
		pages, info := content.divide(room)
		if len(pages) > maxPages {
			pages = pages[:maxPages]
			info.Truncated = true
		}
		// A page grows when it is escaped, or written as YAML.
		largest := len(slices.MaxFunc(pages, func(a, b string) int { return len(a) - len(b) }))
		if largest <= fits {
			return withPaging(id, pages, info), nil
		}
		room = room * fits / largest * 97 / 100
	}
	return nil, errIndivisible
}

// withPaging adds the paging to each page.
func withPaging(id string, pages []string, info paging) []string {
	for i, page := range pages {
		info.Cursor = ""
		if len(pages) > 1 {
			info.Page = i + 1
			info.Pages = len(pages)
		}
		if i+1 < len(pages) {
			info.Cursor = id + "." + strconv.Itoa(i+2)
		}
		own := membersOf(page)
		for _, added := range membersOf(marshal(info)) {
			// A tool's own total stays, since it also counts the rows beyond the call's limit.
			if !slices.ContainsFunc(own, func(m member) bool { return m.key == added.key }) {
				own = append(own, added)
			}
		}
		pages[i] = objectOf(own)
	}
	return pages
}

// A pageStore holds the pages of the newest outputs that have several.
type pageStore struct {
	mu      sync.Mutex
	outputs []pagedOutput // the oldest first
}

type pagedOutput struct {
	id    string
	pages []string
}

// firstPage divides content, keeps its pages and returns the first.
func (s *pageStore) firstPage(content rows) (string, error) {
	id := newID()
	pages, err := paginate(id, content)
	if err != nil {
		return "", err
	}
	if len(pages) > 1 {
		s.keep(pagedOutput{id: id, pages: pages})
	}
	return pages[0], nil
}

func (s *pageStore) keep(output pagedOutput) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.outputs) >= maxPagedCalls {
		s.outputs = slices.Delete(s.outputs, 0, 1)
	}
	s.outputs = append(s.outputs, output)
}

// page returns the page that a cursor names. A cursor gives the same page each time.
func (s *pageStore) page(cursor string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, digits, _ := strings.Cut(cursor, ".")
	number, err := strconv.Atoi(digits)
	for _, output := range s.outputs {
		if err == nil && output.id == id && 1 <= number && number <= len(output.pages) {
			return output.pages[number-1], nil
		}
	}
	unknown := fmt.Sprintf("there is no cursor %q; the server keeps the pages of its newest %d long results",
		fault.Excerpt(cursor, maxName), maxPagedCalls)
	return "", advise(errors.New(unknown), "repeat a read from its first page; for a change, read history and do not repeat it")
}

type pageInput struct {
	Cursor string `json:"cursor" jsonschema:"From the page before"`
}

// nextPage is the tool next_page. It needs neither a turn nor the cluster.
func (s *server) nextPage(_ context.Context, _ *sdk.CallToolRequest, in pageInput) (*sdk.CallToolResult, any, error) {
	page, err := s.pages.page(in.Cursor)
	if err != nil {
		return errorResult(err), nil, nil
	}
	return textResult(page), json.RawMessage(page), nil
}

// hasStrayCursor reports whether a call gives a cursor to the built-in tool that it came from.
func hasStrayCursor(call *sdk.CallToolParamsRaw) bool {
	if call.Name == "next_page" || !slices.Contains(builtInTools, call.Name) {
		return false
	}
	var in pageInput
	return json.Unmarshal(call.Arguments, &in) == nil && in.Cursor != ""
}
