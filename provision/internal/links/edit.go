package links

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An Edit makes, changes or removes one link.
type Edit struct {
	// Node is the node that fails if the edit does.
	Node string
	Path string
	// Target is where the link is to lead. Empty removes the link.
	Target string
}

// editScript reads a line with the link and a line with the target for each edit. It answers each
// edit with what went wrong, or with nothing, and then a NUL. An edit that arrives in part is not
// made, because read fails without its newline.
const editScript = `while IFS= read -r link && IFS= read -r target; do
	if [ -e "$link" ] && [ ! -L "$link" ]; then said="$link is not a symbolic link"
	elif [ -n "$target" ]; then said=$(ln -sfT -- "$target" "$link" 2>&1 </dev/null) || said=${said:-ln failed}
	elif [ -L "$link" ]; then said=$(rm -f -- "$link" 2>&1 </dev/null) || said=${said:-rm failed}
	else said=; fi
	printf '%s\0' "$said"
done`

// Apply makes the edits, and returns the error of each node that has one. The script on the host
// is never killed: the Timeout and the context only end the wait for it.
func (h Host) Apply(ctx context.Context, edits []Edit) map[string]error {
	var list strings.Builder
	for _, edit := range edits {
		fmt.Fprintf(&list, "%s\n%s\n", edit.Path, edit.Target)
	}
	script := transport.Script(editScript)
	script.Stdin = strings.NewReader(list.String())
	script.RunToEnd = true
	out, callErr := h.Output(ctx, "ln", script)

	answers := strings.Split(out, "\x00")
	answers = answers[:len(answers)-1] // what follows the last NUL is no whole answer
	errNoAnswer := h.noAnswer(callErr)
	errs := map[string]error{}
	for i, edit := range edits {
		switch {
		case i >= len(answers):
			errs[edit.Node] = errNoAnswer
		case answers[i] != "":
			errs[edit.Node] = &transport.ExitError{Program: "ln", Host: h.Target.Hostname(), Exit: 1, Said: answers[i]}
		}
	}
	return errs
}

// noAnswer returns the error of an edit that got no answer from a call that ended with callErr.
// Such an edit may have been made, unless callErr says how far the call got.
func (h Host) noAnswer(callErr error) error {
	if fault.Delivery(callErr) != nil {
		return callErr
	}
	if callErr == nil {
		callErr = fault.Errorf(fault.Unreachable, "the answer of %s was cut off", h.Target.Hostname())
	}
	return fault.Mark(callErr, fault.ErrOutcomeUnknown)
}
