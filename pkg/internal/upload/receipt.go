package upload

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// changeKinds are the words with which receive.sh names a change.
var changeKinds = map[string]transport.ChangeKind{
	"directory":  transport.NewDirectory,
	"file":       transport.NewFile,
	"link":       transport.NewLink,
	"content":    transport.OtherContent,
	"attributes": transport.OtherAttributes,
	"target":     transport.OtherTarget,
}

// ReadReceipt reads what the receiver prints when it has succeeded: the changes of a comparison, and its counts.
func (s *Sources) ReadReceipt(text string) (transport.Transfer, error) {
	var done transport.Transfer
	var differ Differ
	var entries []entry
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "change ") {
			if _, err := fmt.Sscanf(line, "%d %d %d\n", &done.Files, &done.Changed, &done.Bytes); err != nil {
				return done, fmt.Errorf("the host did not say what it did: %w", err)
			}
			SortChanges(done.Changes)
			return done, nil
		}
		if entries == nil {
			entries = s.entries()
		}
		change, err := s.readChange(line, entries, &differ)
		if err != nil {
			return done, fmt.Errorf("the host did not say what would change: %w", err)
		}
		done.Changes = append(done.Changes, change)
	}
	return done, errors.New("the host did not say what it did")
}

// SortChanges puts changes into the order of their paths.
func SortChanges(changes []transport.Change) {
	slices.SortFunc(changes, func(a, b transport.Change) int { return strings.Compare(a.Path, b.Path) })
}

// readChange reads one line that report in receive.sh has printed.
func (s *Sources) readChange(line string, entries []entry, differ *Differ) (transport.Change, error) {
	var word, encoded string
	var number, intoDest int
	var oldSize int64
	if _, err := fmt.Sscanf(line, "change %s %d %d %d %s", &word, &number, &intoDest, &oldSize, &encoded); err != nil {
		return transport.Change{}, err
	}
	kind, known := changeKinds[word]
	if !known || number < 1 || number > len(entries) {
		return transport.Change{}, errors.New("it names a file that was not sent")
	}

	var old Version
	if kind == transport.OtherContent || kind == transport.OtherTarget {
		old = Version{Size: oldSize, Open: func() (io.ReadCloser, error) {
			content, wasRead := strings.CutPrefix(encoded, "+")
			if !wasRead {
				return nil, errors.New("the host did not send the old file")
			}
			return io.NopCloser(base64.NewDecoder(base64.StdEncoding, strings.NewReader(content))), nil
		}}
	}
	e := entries[number-1]
	name := s.Request.Dest
	if rest, isInHome := strings.CutPrefix(name, "~"); isInHome {
		name = "." + rest
	}
	if intoDest == 1 {
		name += "/" + e.top
	}
	return s.Change(differ, e.source, name+e.below, kind, old), nil
}

// An entry is one line of the stream.
type entry struct {
	source *Source
	top    string // the name of its root
	below  string // its path below that root
}

// entries returns the lines of the stream, parents first.
func (s *Sources) entries() []entry {
	var all []entry
	var add func(e entry)
	add = func(e entry) {
		all = append(all, e)
		for _, child := range e.source.Children {
			add(entry{source: child, top: e.top, below: e.below + "/" + child.Name})
		}
	}
	for _, root := range s.Roots {
		add(entry{source: root, top: root.Name})
	}
	return all
}
