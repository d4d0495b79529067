package display

import (
	"cmp"
	"time"
)

// timeLeft is zero while nothing is known, and when only stragglers remain. It
// goes by how long a target takes: a rate would swing as targets end in waves.
func (s *step) timeLeft(now time.Time) time.Duration {
	var usual, work, longest, projected time.Duration
	if s.timed > 0 {
		usual = s.worked / time.Duration(s.timed)
	}
	for entry := s.tasks.Front(); entry != nil; entry = entry.Next() {
		t := entry.Value.(*task)
		age := now.Sub(t.began)
		takes := usual
		// The first bytes of a transfer say little: most of their time went on logging in.
		if t.bytes > 0 && t.size > 0 && age > max(usual, time.Second) {
			takes = time.Duration(min(float64(age)*float64(t.size)/float64(t.bytes), float64(100*time.Hour)))
		}
		if t.target {
			work = work + max(takes-age, 0)
			longest = max(longest, takes-age)
			projected = max(projected, takes)
		}
	}
	usual = cmp.Or(usual, projected)
	if usual == 0 {
		return 0
	}
	if s.queued() == 0 {
		return longest
	}
	lanes := max(1, cmp.Or(s.info.Limit, s.running))
	if s.batch.Total > 0 {
		lanes = min(lanes, s.batch.Total)
	}
	left := max((work+usual*time.Duration(s.queued()))/time.Duration(lanes), longest, usual)
	pauses := s.batch.Batches - s.batch.Batch
	if s.wait.Span != 0 {
		left = left + s.waitLeft(now)
		pauses = pauses - 1
	}
	return left + s.pause*time.Duration(max(pauses, 0))
}
