package journal

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// replayRolling adds up the lines of a rolling run's journal. It refuses a journal with a damaged
// line, since that line may have recorded a reset.
func (s Store) replayRolling(id string, found contents) (*Rolling, error) {
	lines, path := found.lines, found.path
	damaged := func(line int, cause error) error {
		return fault.Errorf(fault.Usage, "line %d of %s is damaged (%v), so the run cannot go on; "+
			"its nodes are among: clusterctl slurm node reasons", line, path, cause)
	}
	if err := checkVersion(id, path, lines, Version); err != nil {
		return nil, err
	}
	var h Header
	if err := decodeLine(lines[0], &h); err != nil {
		return nil, damaged(1, err)
	}
	if h.Version < 1 || h.ID != id || len(h.Stages) == 0 || h.PointOfNoReturn() < 0 || !h.hasValidParts() {
		return nil, damaged(1, errWrongHeader)
	}
	if err := s.checkCluster(id, h.Cluster); err != nil {
		return nil, err
	}
	run := NewRolling(h)
	run.Live = found.live
	run.Custody, run.Operator = found.custodyAndStarter(run.Custody)
	if line, err := applyEntries(lines, run.Apply); err != nil {
		return nil, damaged(line, err)
	}
	return run, nil
}

// replayReinstall is replayRolling for the journal of a reinstall.
func (s Store) replayReinstall(id string, found contents) (*Reinstall, error) {
	lines, path := found.lines, found.path
	damaged := func(line int, cause error) error {
		return fault.Errorf(fault.Usage, "line %d of %s is damaged (%v); "+
			"to find the nodes that are armed, see: clusterctl node status", line, path, cause)
	}
	if err := checkVersion(id, path, lines, ReinstallVersion); err != nil {
		return nil, err
	}
	var h ReinstallHeader
	if err := decodeLine(lines[0], &h); err != nil {
		return nil, damaged(1, err)
	}
	if h.Version < 1 || h.ID != id {
		return nil, damaged(1, errWrongHeader)
	}
	if err := s.checkCluster(id, h.Cluster); err != nil {
		return nil, err
	}
	run := NewReinstall(h)
	run.Live = found.live
	run.Custody, run.Operator = found.custodyAndStarter(run.Custody)
	if line, err := applyEntries(lines, run.Apply); err != nil {
		return nil, damaged(line, err)
	}
	return run, nil
}

// checkVersion refuses a journal that has no header, or whose version is newer than readable.
func checkVersion(id, path string, lines [][]byte, readable int) error {
	if len(lines) == 0 {
		// A run that died while it wrote its header had sent nothing.
		return noSuchRun(id)
	}
	// The version is all that the headers of all versions have in common.
	var h struct {
		Version int `json:"v"`
	}
	_ = json.Unmarshal(lines[0], &h) // the caller reports a damaged header
	if h.Version > readable {
		return fault.Errorf(fault.Usage, "%s has version %d, and this clusterctl reads up to %d; "+
			"use the one that started the run, or a newer one", path, h.Version, readable)
	}
	return nil
}

func (s Store) checkCluster(id, cluster string) error {
	if cluster == s.Cluster {
		return nil
	}
	err := fault.Errorf(fault.Usage, "run %s is on the cluster %q, not on %q", id, cluster, s.Cluster)
	return fault.Mark(err, ErrOtherCluster)
}

// applyEntries decodes and applies the lines after the header. With an error it returns the number
// of the line, counted from 1.
func applyEntries[E any](lines [][]byte, apply func(E) error) (line int, err error) {
	for i := 1; i < len(lines); i++ {
		var entry E
		if err := decodeLine(lines[i], &entry); err != nil {
			return i + 1, err
		}
		if err := apply(entry); err != nil {
			return i + 1, err
		}
	}
	return 0, nil
}

// decodeLine decodes one line. It refuses a key that it does not know, since that key may be a
// safeguard of the run.
func decodeLine(line []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if rest := bytes.TrimSpace(line[decoder.InputOffset():]); len(rest) > 0 {
		return errors.New("text follows its end")
	}
	return nil
}
