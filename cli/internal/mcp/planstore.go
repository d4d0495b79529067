package mcp

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// maxPlans is the number of plans that are kept, including used and expired plans.
const maxPlans = 128

// A plan is what the agent asked for and was shown. It holds no work. The work is
// planned again when the plan is applied, and must then have the same digest.
type plan struct {
	id          string
	proposal    proposal
	verb        string // names the change in the audit log
	nodes       nodeset.Set
	digest      [sha256.Size]byte // of the preview that was shown
	expires     time.Time
	traceparent string // of the call that made the plan

	// Guarded by planStore.mu.
	used bool
	// ticket goes out with the question, and has to come back with the answer.
	ticket string
}

func newID() string { return rand.Text()[:16] }

// A planStore holds the plans of a server, the oldest first.
type planStore struct {
	mu    sync.Mutex
	plans []*plan
}

// add keeps p. If the store is full, the oldest plan makes room.
func (s *planStore) add(p *plan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.plans) >= maxPlans {
		s.plans = slices.Delete(s.plans, 0, 1)
	}
	s.plans = append(s.plans, p)
}

// find returns the plan with that id, or nil.
func (s *planStore) find(id string) *plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.plans {
		if p.id == id {
			return p
		}
	}
	return nil
}

// spend marks a plan as used, and returns the ticket of its open question. The error
// says that the plan was used before or has expired.
func (s *planStore) spend(p *plan) (ticket string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket = p.ticket
	err = p.checkUsable()
	p.used = true
	p.ticket = ""
	return ticket, err
}

// issueTicket returns the ticket for a new question. An earlier ticket no longer counts.
func (s *planStore) issueTicket(p *plan) (ticket string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.ticket = rand.Text()
	return p.ticket, p.checkUsable()
}

// checkUsable refuses a plan that was used or has expired. The caller holds planStore.mu.
func (p *plan) checkUsable() error {
	if p.used {
		err := refusal("this plan has been used or refused before")
		return advise(err, "look at the nodes' state, and call plan_change if the change is still needed")
	}
	return p.checkExpiry()
}

// checkExpiry refuses a plan that has expired. It also looks at the wall clock, because
// the monotonic clock stands still while a laptop sleeps.
func (p *plan) checkExpiry() error {
	now := time.Now()
	wallClock := now.Round(0)
	if now.After(p.expires) || wallClock.After(p.expires) {
		return refusal("this plan has expired")
	}
	return nil
}
