package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// proofLasts is how long one proof of ownership serves for all that is sent.
const proofLasts = time.Second

// A teamWriter writes a journal in the team's directory, and keeps up its heartbeat. It is safe for
// concurrent use.
type teamWriter struct {
	store  Store
	id     string
	suffix string
	// lost ends, with the cause, once the writer knows that the run has been taken over.
	lost context.Context
	lose context.CancelCauseFunc
	// stopHeartbeat returns when the heartbeat has ended.
	stopHeartbeat func()

	// mu guards the fields below.
	mu sync.Mutex
	// log is the writer's segment. It takes no more lines once a write to it has hung.
	log  *statefile.SharedLog
	hung bool
	// private is the copy in which the run goes on, once the directory is full.
	private *statefile.Log
	// spare is the copy from which the run can be aborted while the directory is out of reach.
	spare *statefile.Log
	// lines are the whole journal, and counts says how many of them each segment has.
	lines  [][]byte
	counts []int
	// proven is when the last write began after which the run was still this writer's.
	proven time.Time
}

func (s Store) newTeamWriter(id, suffix string, earlier contents) *teamWriter {
	w := &teamWriter{store: s, id: id, suffix: suffix, lines: earlier.lines, counts: earlier.counts, stopHeartbeat: func() {}}
	w.lost, w.lose = context.WithCancelCause(context.Background())
	return w
}

// takeOverShared holds a shared journal that is as it was when it was read earlier, and returns its lines.
func (s Store) takeOverShared(id, suffix string, earlier Custody) (*teamWriter, [][]byte, error) {
	reread := func() (contents, error) {
		now, err := s.readSegments(id, earlier.segments, suffix)
		switch {
		case err != nil:
			return contents{}, err
		case now.live:
			return contents{}, now.custody.RunningError(id)
		case now.custody.digest != earlier.digest:
			return contents{}, MovedOnError(id)
		}
		return now, nil
	}
	// The look before the claim spares a run that has woken. The look after it is the one that counts.
	before, err := reread()
	if err != nil {
		return nil, nil, err
	}
	var refusal error
	checkUnchanged := func() error {
		_, refusal = reread()
		return refusal
	}

	w := s.newTeamWriter(id, suffix, before)
	err = w.openSegment(checkUnchanged)
	if err != nil && refusal == nil {
		err = w.goOnPrivately(err, checkUnchanged)
	}
	if err == nil {
		w.startHeartbeat()
		return w, before.lines, nil
	}
	w.close()
	switch {
	case refusal != nil:
		return nil, nil, refusal
	case errors.Is(err, ErrTakenOver):
		return nil, nil, fault.Errorf(fault.Usage,
			"refused: another process has just taken run %s over; see: clusterctl provision runs", id)
	case errors.Is(err, statefile.ErrUnsafe):
		return nil, nil, err
	}
	err = fault.Errorf(fault.Usage, "run %s cannot be claimed in the team's directory (team.dir): %w", id, err)
	return nil, nil, fault.Mark(err, ErrCannotOpen)
}

func (w *teamWriter) nextName() string {
	return segmentName(w.id, len(w.counts)+1, w.suffix)
}

// noCheck is the check of a writer that follows itself, and so knows all that counts.
func noCheck() error { return nil }

// openSegment claims the next segment. If check then agrees, it adopts the lines that the writer has.
func (w *teamWriter) openSegment(check func() error) error {
	team := w.store.Team
	began := time.Now()
	serverTime, err := team.Now(context.Background())
	if err != nil {
		return err
	}
	claimLine, err := json.Marshal(claim{
		Version:  segmentVersion,
		ID:       w.id,
		Segment:  len(w.counts) + 1,
		Time:     serverTime.UTC(),
		Operator: w.store.Operator,
		PID:      os.Getpid(),
		machine:  thisMachine(),
	})
	if err != nil {
		return err
	}
	adoptionLine, err := json.Marshal(adoption{Keeps: append([]int{}, w.counts...), Digest: digestOf(w.lines)})
	if err != nil {
		return err
	}

	log, err := team.CreateLog(context.Background(), w.nextName(), claimLine)
	if err != nil {
		return w.lostIfTaken(err)
	}
	if w.log != nil {
		_ = w.log.Close() // nothing more in it counts
	}
	w.log = log
	w.counts = append(w.counts, 0)
	if err := check(); err != nil {
		return err
	}
	if err := log.Append(adoptionLine); err != nil {
		return err
	}
	w.hung = false
	w.proven = began
	return nil
}

// lostIfTaken turns the error of a name that is taken into the loss of the run.
func (w *teamWriter) lostIfTaken(err error) error {
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	w.lose(takenOverError(w.id))
	if w.spare != nil {
		w.dropSpare()
	}
	return context.Cause(w.lost)
}

// goOnPrivately moves the run into a private copy of its journal, after a write has failed for a
// cause. That is safe only if colleagues can be told, or one of them could take the run over and
// repeat its steps. A full directory still takes an empty file, and one that is out of reach does not.
func (w *teamWriter) goOnPrivately(cause error, check func() error) error {
	if errors.Is(cause, ErrTakenOver) || isOutOfReach(cause) || w.store.Dir == "" {
		return cause
	}
	mark := w.nextName()
	err := w.store.Team.Create(context.Background(), mark, nil)
	if errors.Is(err, fs.ErrExist) {
		return w.lostIfTaken(err)
	}
	if err != nil {
		return cause
	}
	err = check()
	if err == nil {
		w.private, err = w.writeCopy(w.store)
	}
	if err != nil {
		return errors.Join(cause, err, w.store.Team.Remove(context.Background(), mark))
	}
	w.dropSpare()
	_ = w.store.withoutTeam(cause, privateJournal) // a directory that is refused would have taken no mark
	return nil
}

// writeCopy makes a private journal in a store out of all the lines so far.
func (w *teamWriter) writeCopy(into Store) (*statefile.Log, error) {
	if err := statefile.MakeDir(into.Dir); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, line := range w.lines {
		text.Write(line)
		text.WriteByte('\n')
	}
	// The copy appears in one step, since a part of it could lack the announcement of a reset.
	path := into.path(w.id, w.suffix)
	if err := statefile.Replace(path, text.Bytes(), 0o600); err != nil {
		return nil, err
	}
	log, _, err := statefile.OpenLog(path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return log, nil
}

// Append writes the lines. It succeeds only if they are on the disk, and the run was still this
// writer's after that. With no lines it is a heartbeat.
func (w *teamWriter) Append(lines ...[]byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lost.Err() != nil {
		return context.Cause(w.lost)
	}
	if w.private == nil {
		began := time.Now()
		err := w.appendShared(lines)
		if err == nil {
			return w.prove(began)
		}
		if err := w.goOnPrivately(err, noCheck); err != nil {
			return err
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return w.private.Append(lines...)
}

func (w *teamWriter) appendShared(lines [][]byte) error {
	if err := w.checkSegmentIsThere(); err != nil {
		return err
	}
	// The write that hung may still land. A new segment makes it void, and so a run outlasts an
	// outage in which it had nothing to send.
	if w.hung {
		if err := w.openSegment(noCheck); err != nil {
			return err
		}
	}
	if err := w.log.Append(lines...); err != nil {
		w.hung = errors.Is(err, statefile.ErrHung)
		return err
	}
	w.lines = append(w.lines, lines...)
	w.counts[len(w.counts)-1] += len(lines)
	w.updateSpare(lines)
	return nil
}

var errDeleted = errors.New("the run's journal was deleted")

// checkSegmentIsThere fails unless the team's directory has the writer's segment. One that is not
// there and yet not deleted may still be in the reach of colleagues, as after an unmount on this machine.
func (w *teamWriter) checkSegmentIsThere() error {
	isThere, err := w.store.hasSegment(w.id, len(w.counts), w.suffix)
	switch {
	case isThere || err != nil:
		return err
	case w.log.IsDeleted():
		return errDeleted
	}
	return fmt.Errorf("%s %w", w.store.Team.Path(segmentName(w.id, len(w.counts), w.suffix)), statefile.ErrMissing)
}

// prove finishes a write that began at that time.
func (w *teamWriter) prove(began time.Time) error {
	if err := w.checkNoSuccessor(); err != nil {
		return err
	}
	w.proven = began
	return nil
}

func (w *teamWriter) checkNoSuccessor() error {
	isTaken, err := w.store.hasSegment(w.id, len(w.counts)+1, w.suffix)
	if isTaken {
		return w.lostIfTaken(fs.ErrExist)
	}
	return err
}

// proofAge returns the time since the last proof. It asks both clocks, since the monotonic one stands
// still while a machine is suspended, and the other can be set back. The caller holds mu.
func (w *teamWriter) proofAge() time.Duration {
	return max(time.Since(w.proven), time.Since(w.proven.Round(0)))
}

// checkOwner implements [File.CheckOwner].
func (w *teamWriter) checkOwner() error {
	w.mu.Lock()
	isProven := w.proofAge() < proofLasts
	w.mu.Unlock()
	if isProven {
		return context.Cause(w.lost)
	}
	return w.Append()
}

// checkNotTakenOver implements [File.CheckNotTakenOver].
func (w *teamWriter) checkNotTakenOver() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.private != nil || w.lost.Err() != nil {
		return context.Cause(w.lost)
	}
	err := w.checkNoSuccessor()
	if err == nil {
		err = w.checkSegmentIsThere()
	}
	if err == nil || errors.Is(err, errDeleted) || w.proofAge() < SilenceLimit {
		return context.Cause(w.lost)
	}
	return fault.Errorf(fault.Failed, "a colleague may have taken run %s over: %w", w.id, err)
}

func (w *teamWriter) startHeartbeat() {
	ctx, stop := context.WithCancel(w.lost)
	var heartbeat sync.WaitGroup
	heartbeat.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(heartbeatGap):
				_ = w.Append() // if the failure lasts, whatever is to be sent next finds it
			}
		}
	})
	w.stopHeartbeat = func() {
		stop()
		heartbeat.Wait()
	}
}

// close lets go of the run. If the release cannot be written, other machines wait for [SilenceLimit].
func (w *teamWriter) close() {
	w.stopHeartbeat()
	if w.log != nil {
		_ = w.log.Append([]byte(releaseLine))
		_ = w.log.Close()
	}
	if w.private != nil {
		_ = w.private.Close()
	}
	if w.spare != nil {
		_ = w.spare.Close()
	}
}

// remove deletes the journal of a run that has sent nothing.
func (w *teamWriter) remove() error {
	w.stopHeartbeat()
	w.dropSpare()
	var errs []error
	segments := len(w.counts)
	if w.private != nil {
		errs = append(errs, os.Remove(w.store.path(w.id, w.suffix)))
		segments++
	}
	for i := range segments {
		errs = append(errs, w.store.Team.Remove(context.Background(), segmentName(w.id, i+1, w.suffix)))
	}
	return errors.Join(errs...)
}

func (w *teamWriter) isShared() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.private == nil
}
