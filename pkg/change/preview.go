package change

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An Action is something that would be sent. It never holds a secret.
type Action struct {
	Nodes nodeset.Set // the nodes that it concerns; may be empty
	Via   string      // how it travels: "ssh as root", "redfish with credential bmc"
	Text  string      // the command or request
}

// A Preview says what a plan would do.
type Preview struct {
	// Cluster is that of the [Gate].
	Cluster string
	// Verb is that of the [Request].
	Verb string
	// Subject is that of the [Request].
	Subject string
	// Nodes are the targets, by their proper names.
	Nodes nodeset.Set
	// Actions are what would be sent.
	Actions []Action
	// Protected are the protected hosts that [Gate.Force] let through.
	Protected nodeset.Set
	// Unknown are the hosts outside the inventory that [Gate.Force] let through.
	Unknown nodeset.Set
	// Notes are what the operator should know, even when no question is asked. They go to
	// the audit log, so they hold no argument of a command.
	Notes []string
	// Unchecked are the checks that could not be made. If an error stopped a check, its
	// text follows the check's name after ": ".
	Unchecked []string
	// NeedsCount says that the number of hosts must be typed to confirm.
	NeedsCount bool

	addresses func(node string) []string
}

// LogValue gives what the audit log holds of a plan. The actions stay out of a log, since
// they have a command's arguments.
func (p Preview) LogValue() slog.Value {
	attributes := []slog.Attr{
		slog.String("cluster", p.Cluster),
		slog.String("action", p.Verb),
		slog.String("nodes", p.Nodes.String()),
	}
	if forced := p.Protected.Union(p.Unknown); !forced.IsEmpty() {
		attributes = append(attributes, slog.String("forced", forced.String()))
	}
	if len(p.Notes) > 0 {
		attributes = append(attributes, slog.Any("notes", p.Notes))
	}
	if len(p.Unchecked) > 0 {
		attributes = append(attributes, slog.Any("unchecked", p.Unchecked))
	}
	return slog.GroupValue(attributes...)
}

// Digest returns a checksum of all that the preview shows, and of the addresses behind
// its nodes. A caller that gets a yes for one plan and applies a later one compares their
// digests, so that the yes holds only for what was shown.
//
// Only the errors in Unchecked are left out. Their text can differ with each try, as it
// does when it names the local port of a connection.
func (p Preview) Digest() [sha256.Size]byte {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q\n", p.Cluster, p.Verb, p.Nodes)
	fmt.Fprintf(hash, "%q %q %t\n", p.Protected, p.Unknown, p.NeedsCount)
	fmt.Fprintf(hash, "%q\n", p.Notes)
	for _, unchecked := range p.Unchecked {
		check, _, _ := strings.Cut(unchecked, ": ")
		fmt.Fprintf(hash, "unchecked %q\n", check)
	}
	for _, action := range p.Actions {
		fmt.Fprintf(hash, "%q %q %q\n", action.Nodes, action.Via, action.Text)
	}
	if p.addresses != nil {
		for node := range p.Nodes.All() {
			fmt.Fprintf(hash, "%q\n", p.addresses(node))
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// String returns what follows "About to" or "Would": power off 1 host: exe0001.
func (p Preview) String() string {
	switch count := p.Nodes.Len(); count {
	case 0:
		return p.Verb
	case 1:
		return fmt.Sprintf("%s 1 host: %v", p.Verb, p.Nodes)
	default:
		return fmt.Sprintf("%s %d hosts: %v", p.Verb, count, p.Nodes)
	}
}

// Question returns the words with which to ask.
func (p Preview) Question() string {
	if p.NeedsCount {
		return "Type the number of hosts to continue:"
	}
	return "Continue? [y/N]"
}

// Answer judges a reply to the [Preview.Question]. As a [Confirm] must, it returns nil for yes.
func (p Preview) Answer(reply string) error {
	reply = strings.ToLower(strings.TrimSpace(reply))
	count := strconv.Itoa(p.Nodes.Len())
	switch {
	case !p.NeedsCount && (reply == "y" || reply == "yes"):
		return nil
	case p.NeedsCount && reply == count:
		return nil
	case p.NeedsCount && reply != "":
		return fault.Errorf(fault.Interrupted, "declined: the answer was not %s; nothing was changed", count)
	default:
		return fault.Errorf(fault.Interrupted, "declined; nothing was changed")
	}
}

// A Confirm asks whether a plan may go ahead, and returns nil for yes.
type Confirm func(context.Context, Preview) error

// Yes is the [Confirm] that agrees to everything.
func Yes(context.Context, Preview) error { return nil }
