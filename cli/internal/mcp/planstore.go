package mcp

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// maxPlans are kept, used and expired ones among them. The oldest makes room.
const maxPlans = 128

// A plan is what the agent asked for and was shown. It holds no work: that is
// planned again when it is applied.
type plan struct {
	id      string
	request planInput
	// verb and nodes are for the audit log.
	verb        string
	nodes       nodeset.Set
	digest      [sha256.Size]byte
	expires     time.Time
	traceparent string

	// Guarded by planStore.mu.
	used bool
	// ticket goes out with the question, and has to come back with the answer.
	ticket string
}

func newID() string { return rand.Text()[:16] }

type planStore struct {
	mu    sync.Mutex
	plans []*plan
}

func (s *planStore) add(p *plan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plans = append(slices.Delete(s.plans, 0, max(0, len(s.plans)+1-maxPlans)), p)
}

func (s *planStore) find(id string) *plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.plans, func(p *plan) bool { return p.id == id }); i >= 0 {
		return s.plans[i]
	}
	return nil
}

// spend uses a plan up, and returns the ticket of its open question.
func (s *planStore) spend(p *plan) (ticket string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket = p.ticket
	err = p.usable()
	p.used = true
	p.ticket = ""
	return ticket, err
}

// ask opens a question, in place of any earlier one.
func (s *planStore) ask(p *plan) (ticket string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.ticket = rand.Text()
	return p.ticket, p.usable()
}

func (p *plan) usable() error {
	if p.used {
		return advise(fault.Errorf(fault.Usage, "refused: this plan has been used or refused before"),
			"look at the nodes' state, and call plan_change if the change is still needed")
	}
	return p.inTime()
}

func (p *plan) inTime() error {
	// By the wall clock too, since the other stands still while a laptop sleeps.
	if now := time.Now(); now.After(p.expires) || now.Round(0).After(p.expires) {
		return fault.Errorf(fault.Usage, "refused: this plan has expired")
	}
	return nil
}
