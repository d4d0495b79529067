package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// defaultHostTimeout bounds a call to a boot host, so that an undo always ends.
const defaultHostTimeout = 10 * time.Minute

// A BootHost is a machine that keeps a link for each node's boot address.
type BootHost struct {
	Runner transport.Runner
	Target transport.Target
	// Timeout bounds each read, and the wait for a change of links, which is never killed. Zero
	// is 10 minutes.
	Timeout time.Duration
	// Addresses finds the boot address of each node, as [DHCP.BootAddresses] does.
	Addresses func(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error)
}

func (h BootHost) output(ctx context.Context, program string, c transport.Command) (string, error) {
	c.Timeout = cmp.Or(h.Timeout, defaultHostTimeout)
	out, err := transport.Output(ctx, h.Runner, h.Target, program, c)
	return string(out), err
}

// via says, for a preview, where a change is made.
func (h BootHost) via() string { return "on " + cmp.Or(h.Target.Name, h.Target.Host) }

var errNoBootAddress = fault.Errorf(fault.Usage, "it has no boot address")

// addresses has no results if no node has an address. Its error says why one has none.
func (h BootHost) addresses(ctx context.Context, nodes nodeset.Set) (results fanout.Results[netip.Addr], _ error) {
	if nodes.IsEmpty() {
		return nil, fault.Errorf(fault.Usage, "the set of nodes is empty")
	}
	if h.Addresses == nil {
		return nil, fault.Errorf(fault.Usage, "the boot host has no Addresses")
	}
	found, err := h.Addresses(ctx, nodes)
	if len(found) == 0 && err != nil {
		return nil, err
	}
	for node := range nodes.All() {
		r := fanout.Result[netip.Addr]{Node: node, Value: found[node]}
		if !r.Value.IsValid() {
			r.Err = errNoBootAddress
		}
		results = append(results, r)
	}
	return results, cmp.Or(err, refusal(results))
}

// allAddresses refuses a change unless every node has an address of its own.
func (h BootHost) allAddresses(ctx context.Context, nodes nodeset.Set) (fanout.Results[netip.Addr], error) {
	addresses, err := h.addresses(ctx, nodes)
	if err != nil {
		return nil, err
	}
	owners := make(map[netip.Addr]string, len(addresses))
	for _, r := range addresses {
		if other, twice := owners[r.Value]; twice {
			return nil, fault.Errorf(fault.Usage, "%s and %s have the same boot address, %v; correct the inventory or DHCP", other, r.Node, r.Value)
		}
		owners[r.Value] = r.Node
	}
	return addresses, nil
}

// addressesByNode is allAddresses as a map.
func (h BootHost) addressesByNode(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
	results, err := h.allAddresses(ctx, nodes)
	addresses := make(map[string]netip.Addr, len(results))
	for _, r := range results {
		addresses[r.Node] = r.Value
	}
	return addresses, err
}

// rememberingAddresses returns the host with an Addresses that asks about each node only once.
func (h BootHost) rememberingAddresses() BootHost {
	lookUp := h.Addresses
	if lookUp == nil {
		return h
	}
	known := &keyed[netip.Addr]{}
	h.Addresses = func(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
		var found map[string]netip.Addr
		var err error
		if unknown := nodes.Filter(func(node string) bool { return !known.get(node).IsValid() }); !unknown.IsEmpty() {
			found, err = lookUp(ctx, unknown)
		}
		for node, address := range found {
			known.set(node, address)
		}
		addresses := map[string]netip.Addr{}
		for node := range nodes.All() {
			if address := known.get(node); address.IsValid() {
				addresses[node] = address
			}
		}
		return addresses, err
	}
	return h
}

// refusal gives the reasons of the first few nodes that cannot be part of a change.
func refusal[T any](results fanout.Results[T]) error {
	const shown = 3
	var reasons []string
	for _, r := range results {
		if r.Err == nil || len(reasons) == shown {
			continue
		}
		reason := r.Err.Error()
		if !strings.Contains(reason, r.Node) {
			reason = r.Node + ": " + reason
		}
		reasons = append(reasons, reason)
	}
	if len(reasons) == 0 {
		return nil
	}
	if failed := results.Failed(); failed.Len() > shown {
		reasons = append(reasons, fmt.Sprintf("in all, %v", failed))
	}
	return fault.Errorf(max(fault.Usage, fault.Of(results.Err())), "%s", strings.Join(reasons, "; "))
}

// checkPath refuses what a list of lines cannot carry.
func checkPath(path string) error {
	if strings.TrimSpace(path) == "" || strings.ContainsFunc(path, unicode.IsControl) {
		return fault.Errorf(fault.Usage, "the path %q is empty or holds a control character", path)
	}
	return nil
}

// An entryKind says what a path leads to, once links are followed.
type entryKind string

const (
	absent      entryKind = "-"
	regularFile entryKind = "f"
	readOnlyDir entryKind = "d"
	writableDir entryKind = "w"
	otherEntry  entryKind = "o" // a directory that cannot be entered, too
)

type pathEntry struct {
	kind entryKind
	// link is the target, if the path is a symbolic link.
	link string
	// linked is when the link was made, or zero if the host cannot tell. The host measures the
	// link's age, so a difference between its clock and ours does not matter.
	linked time.Time
}

// The lists travel on stdin, since an argument list has a limit. Only a path that
// is a link costs processes. With -f as $1, each is resolved to its real path.
// The last field is the time on the host.
const surveyScript = `while IFS= read -r p; do
	kind=- to= made=
	if [ -f "$p" ]; then kind=f
	elif [ -d "$p" ] && [ -x "$p" ]; then kind=d; if [ -w "$p" ]; then kind=w; fi
	elif [ -e "$p" ]; then kind=o; fi
	if [ -L "$p" ] || [ -n "$1" ]; then to=$(readlink $1 "$p"); fi
	if [ -L "$p" ]; then made=$(stat -c %Y "$p" 2>/dev/null); fi
	printf '%s\0%s\0%s\0' "$kind" "$to" "$made"
done
printf '%s' "$(date +%s)"`

// survey looks at absolute paths, in one call.
func (h BootHost) survey(ctx context.Context, resolve bool, paths ...string) (map[string]pathEntry, error) {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	for _, path := range paths {
		if err := checkPath(path); err != nil {
			return nil, err
		}
	}
	command := transport.Script(surveyScript)
	if resolve {
		command = transport.Script(surveyScript, "-f")
	}
	command.Stdin = strings.NewReader(strings.Join(paths, "\n") + "\n")
	out, err := h.output(ctx, "readlink", command)
	if err != nil {
		return nil, err
	}
	const perPath = 3
	fields := strings.Split(out, "\x00")
	if len(fields) != perPath*len(paths)+1 {
		return nil, fault.Errorf(fault.Unreachable, "%s answered for %d of %d paths",
			h.Target.Hostname(), len(fields)/perPath, len(paths))
	}
	hostNow := fields[len(fields)-1]
	entries := make(map[string]pathEntry, len(paths))
	for i, path := range paths {
		entry := fields[perPath*i:]
		entries[path] = pathEntry{kind: entryKind(entry[0]), link: entry[1], linked: localTime(entry[2], hostNow)}
	}
	return entries, nil
}

// localTime converts a moment on a host's clock to this machine's clock. Both arguments are seconds
// since 1970 on the host. The result is zero if either is missing.
func localTime(moment, hostNow string) time.Time {
	then, err := strconv.ParseInt(moment, 10, 64)
	if err != nil {
		return time.Time{}
	}
	now, err := strconv.ParseInt(hostNow, 10, 64)
	if err != nil {
		return time.Time{}
	}
	age := time.Duration(max(now-then, 0)) * time.Second
	return time.Now().Add(-age)
}

// errNoDirectory marks an error of checkDir about a directory that does not exist.
var errNoDirectory = errors.New("no such directory")

// checkDir explains a directory whose links cannot be read, or written.
func (h BootHost) checkDir(entries map[string]pathEntry, dir, setting string, write bool) error {
	switch kind := entries[dir].kind; {
	case kind == writableDir, kind == readOnlyDir && !write:
		return nil
	case kind == readOnlyDir:
		return fault.Errorf(fault.Usage, "%s on %s cannot be written; give the role another user, or sudo: true", dir, h.Target.Hostname())
	}
	err := fault.Errorf(fault.Usage, "%s on %s is not a directory that can be entered; check %s", dir, h.Target.Hostname(), setting)
	if entries[dir].kind == absent {
		return fault.Mark(err, errNoDirectory)
	}
	return err
}

// checkLink keeps somebody's file from being replaced or removed.
func (h BootHost) checkLink(entries map[string]pathEntry, path string) error {
	if e := entries[path]; e.kind != absent && e.link == "" {
		return fault.Errorf(fault.Usage, "%s on %s is not a symbolic link; move it away", path, h.Target.Hostname())
	}
	return nil
}

// A linkEdit points a link at a target, or with none removes it.
type linkEdit struct{ node, path, target string }

// An edit that arrives in part is not made, since read fails without its newline.
const editScript = `while IFS= read -r link && IFS= read -r target; do
	if [ -e "$link" ] && [ ! -L "$link" ]; then said="$link is not a symbolic link"
	elif [ -n "$target" ]; then said=$(ln -sfT -- "$target" "$link" 2>&1 </dev/null) || said=${said:-ln failed}
	elif [ -L "$link" ]; then said=$(rm -f -- "$link" 2>&1 </dev/null) || said=${said:-rm failed}
	else said=; fi
	printf '%s\0' "$said"
done`

// edit makes the edits in one call, and returns the error of each node that has one.
// An interrupt does not end the call at once: an undo must not overtake it.
func (h BootHost) edit(ctx context.Context, edits []linkEdit) map[string]error {
	var list strings.Builder
	for _, e := range edits {
		fmt.Fprintf(&list, "%s\n%s\n", e.path, e.target)
	}
	command := transport.Script(editScript)
	command.Stdin = strings.NewReader(list.String())
	command.RunToEnd = true
	ctx, cancel := finishing(ctx)
	defer cancel()
	out, err := h.output(ctx, "ln", command)
	if fault.Delivery(err) == nil {
		err = fault.Mark(cmp.Or(err, fault.Errorf(fault.Unreachable, "the answer of %s was cut off", h.Target.Hostname())), fault.ErrOutcomeUnknown)
	}
	answers := strings.Split(out, "\x00")
	errs := map[string]error{}
	for i, e := range edits {
		if i >= len(answers)-1 {
			errs[e.node] = err
		} else if answers[i] != "" {
			errs[e.node] = &transport.ExitError{Program: "ln", Host: h.Target.Hostname(), Exit: 1, Said: answers[i]}
		}
	}
	return errs
}

// editEach returns the work of a step that makes each node's edits, all in one call.
func (h BootHost) editEach(editsOf func(n *Node) []linkEdit) func(context.Context, []*Node) error {
	return func(ctx context.Context, nodes []*Node) error {
		var edits []linkEdit
		for _, n := range nodes {
			edits = append(edits, editsOf(n)...)
		}
		errs := h.edit(ctx, edits)
		for _, n := range nodes {
			n.Fail(errs[n.Name])
		}
		return nil
	}
}

// finishing returns a context that gives a request in flight some seconds after an
// interrupt.
func finishing(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 10 * time.Second
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer cancel()
		select {
		case <-ctx.Done():
			_ = progress.Sleep(late, grace) // it ends either way
		case <-late.Done():
		}
	}()
	return late, cancel
}

// editing returns the work of a plan that makes the edits, and then has these results.
func editing[T any](h BootHost, edits []linkEdit, results fanout.Results[T]) func(context.Context) (fanout.Results[T], error) {
	return func(ctx context.Context) (fanout.Results[T], error) {
		errs := h.edit(ctx, edits)
		for i, r := range results {
			results[i].Err = errs[r.Node]
		}
		return results, results.Err()
	}
}

func splitLines(text string) []string {
	lines := []string{}
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}
