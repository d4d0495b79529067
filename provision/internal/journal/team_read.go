package journal

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// A segment is one file of a shared journal, as it was read.
type segment struct {
	file  statefile.SharedFile
	held  bool
	claim claim
	// adoption is nil if the writer has not got that far. The segment then has no lines.
	adoption *adoption
	lines    [][]byte
	released bool
}

// isPrivateMark reports whether the segment only says that its owner goes on privately.
func (g segment) isPrivateMark() bool {
	return g.file.Size == 0
}

func (g segment) author() string {
	return g.file.Author(g.claim.Operator)
}

// hasSegment reports whether a segment exists. The calls of this package take no context, since a
// [statefile.Shared] bounds each wait itself, and an interrupt must be recorded too.
func (s Store) hasSegment(id string, number int, suffix string) (bool, error) {
	file, err := s.Team.Open(context.Background(), segmentName(id, number, suffix))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

// readShared reads a journal in the team's directory.
func (s Store) readShared(id, suffix string) (contents, error) {
	for count := range maxSegments {
		hasMore, err := s.hasSegment(id, count+1, suffix)
		if err != nil {
			return contents{}, fault.Errorf(fault.Usage, "run %s cannot be read in the team's directory (team.dir): %w", id, err)
		}
		if !hasMore {
			return s.readSegments(id, count, suffix)
		}
	}
	return contents{}, fault.Errorf(fault.Usage, "run %s has more than %d files in %s", id, maxSegments, s.Team.Path())
}

// readSegments adds up the first segments of a shared journal.
func (s Store) readSegments(id string, count int, suffix string) (contents, error) {
	segments := make([]segment, count)
	// The last is read first, so that all which it has adopted is there when the others are read.
	for i := range slices.Backward(segments) {
		var err error
		segments[i], err = s.readSegment(id, i+1, suffix)
		if err != nil {
			return contents{}, fault.Wrap(fault.Usage, err)
		}
	}
	owning := count - 1
	for owning >= 0 && segments[owning].adoption == nil {
		owning--
	}
	if owning < 0 {
		return contents{}, nil
	}

	found := contents{path: s.Team.Path(id + ".*" + suffix), counts: make([]int, count)}
	owner := segments[owning]
	for i, keep := range owner.adoption.Keeps {
		kept := segments[i].lines[:min(max(keep, 0), len(segments[i].lines))]
		found.lines = append(found.lines, kept...)
		found.counts[i] = len(kept)
	}
	if digestOf(found.lines) != owner.adoption.Digest {
		return contents{}, fault.Errorf(fault.Usage, "%s was changed after %s had taken the run over, so the run cannot go on; "+
			"its nodes are among: clusterctl slurm node reasons", found.path, owner.author())
	}
	found.lines = append(found.lines, owner.lines...)
	found.counts[owning] = len(owner.lines)
	found.custody = Custody{
		Owner:    owner.author(),
		Machine:  owner.claim.Name,
		Began:    segments[0].claim.Time,
		Shared:   true,
		Foreign:  owner.file.UID != os.Geteuid() || owner.claim.Operator != s.Operator,
		starter:  segments[0].author(),
		segments: count,
		digest:   digestOf(found.lines),
	}
	s.noteLastWriter(&found, segments[count-1])
	return found, nil
}

// noteLastWriter finds out from the last segment whether the run is alive.
func (s Store) noteLastWriter(found *contents, last segment) {
	switch {
	case last.isPrivateMark():
		found.custody.PrivateMark = s.Team.Path(last.file.Name)
		found.custody.Machine = ""
		found.custody.Owner = last.author()
	case last.released:
	case last.held:
		found.live = true
		found.custody.pid = last.claim.PID
		found.custody.silence = s.serverTime().Sub(last.file.ModTime)
	case !last.claim.sharesLocks():
		found.live = s.serverTime().Sub(last.file.ModTime) < SilenceLimit
		found.custody.ByHeartbeat = found.live
	}
}

// serverTime returns the time by the clock that stamps the segments. An account that cannot write in
// the directory has only its own clock. It can take nothing over, so that does no harm.
func (s Store) serverTime() time.Time {
	now, err := s.Team.Now(context.Background())
	if err != nil {
		return time.Now()
	}
	return now
}

func (s Store) readSegment(id string, number int, suffix string) (segment, error) {
	name := segmentName(id, number, suffix)
	log, err := s.Team.ReadLog(context.Background(), name)
	if err != nil {
		return segment{}, err
	}
	g := segment{file: log.SharedFile, held: log.Held}
	if g.isPrivateMark() {
		return g, nil
	}
	damaged := fault.Errorf(fault.Usage, "%s is damaged, or belongs to another run", s.Team.Path(name))
	lines := slices.DeleteFunc(log.Lines, func(line []byte) bool { return len(line) == 0 })
	if len(lines) > 0 && string(lines[len(lines)-1]) == releaseLine {
		g.released = true
		lines = lines[:len(lines)-1]
	}
	if len(lines) == 0 {
		return segment{}, damaged
	}
	if err := checkVersion(id, s.Team.Path(name), lines, segmentVersion); err != nil {
		return segment{}, err
	}
	if decodeLine(lines[0], &g.claim) != nil || g.claim.Version < 1 || g.claim.ID != id || g.claim.Segment != number {
		return segment{}, damaged
	}
	if len(lines) == 1 {
		return g, nil
	}
	g.adoption = &adoption{}
	if decodeLine(lines[1], g.adoption) != nil || len(g.adoption.Keeps) != number-1 {
		return segment{}, damaged
	}
	g.lines = lines[2:]
	return g, nil
}
