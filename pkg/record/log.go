// Package record keeps the audit log: who changed what on a cluster, and what came of it.
//
// The gate of package change makes the records. A [Log] stores them, and [Log.History]
// reads them back as changes. A team keeps one log together, in which each account has a
// file for each machine. Package cluster sets up the operator's log.
package record

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

const (
	fileName = "audit.jsonl"
	version  = 1
)

// A Log is the audit log in a directory. Several processes may use it at once.
type Log struct {
	// Dir has the private log. It is made, as a private directory, when the first record is
	// written there. It may be empty if there is a Team.
	Dir string
	// Team, if not nil, is the directory of the team's log. Records go there, and to the private
	// log only if that fails. History reads both.
	Team *statefile.Shared
	// Note is told of what History leaves out. It may be nil.
	Note func(message string)
	// OnPrivate is told why a record has gone to the private log and not to the team's. It may be nil.
	OnPrivate func(cause error)
}

// Append stores a record. It fits [change.Gate.Audit]. If the team's directory is refused
// with [statefile.ErrUnsafe], Append returns that refusal, and keeps a private record of it.
func (l Log) Append(ctx context.Context, r change.Record) error {
	text, err := json.Marshal(line{Version: version, Record: r})
	if err != nil {
		return err
	}
	if l.Team == nil {
		return l.appendPrivately(ctx, text)
	}
	teamErr := l.Team.Append(ctx, text)
	if teamErr == nil {
		return nil
	}
	if errors.Is(teamErr, statefile.ErrUnsafe) {
		// The gate sends nothing if a start is not stored, so that start must not be in any log.
		if r.Phase == change.Started {
			r.Phase = change.Refused
			r.Reason = teamErr.Error()
		}
		return errors.Join(teamErr, Log{Dir: l.Dir}.Append(ctx, r))
	}
	if err := l.appendPrivately(ctx, text); err != nil {
		return errors.Join(teamErr, err)
	}
	if l.OnPrivate != nil {
		l.OnPrivate(teamErr)
	}
	return nil
}

func (l Log) appendPrivately(ctx context.Context, text []byte) error {
	if l.Dir == "" {
		return errors.New("there is no directory for a private log")
	}
	if err := statefile.MakeDir(l.Dir); err != nil {
		return err
	}
	return statefile.Append(ctx, l.path(), text)
}

func (l Log) path() string { return filepath.Join(l.Dir, fileName) }

// A line is a record as it is stored.
type line struct {
	Version int `json:"v"`
	change.Record
}

var phases = []change.Phase{change.Planned, change.Refused, change.Started, change.Finished}

// A skipCause says why a line of the log cannot be read.
type skipCause string

const (
	damaged skipCause = "damaged"
	tooNew  skipCause = "written by a newer clusterctl; upgrade to read all"
)

// parseLine returns the record of a line, or else why the line must be skipped.
func parseLine(text []byte) (change.Record, skipCause) {
	var stored line
	err := json.Unmarshal(text, &stored)
	complete := stored.ID != "" && !stored.Time.IsZero() && slices.Contains(phases, stored.Phase)
	if err == nil && stored.Version == version && complete {
		return stored.Record, ""
	}
	// The other keys of a newer version may have other types, so the version is read alone.
	var header struct {
		Version int `json:"v"`
	}
	if json.Unmarshal(text, &header) == nil && header.Version > version {
		return change.Record{}, tooNew
	}
	return change.Record{}, damaged
}
