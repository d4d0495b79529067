package ipmi

import (
	"context"
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Crew gathers what the workers of a fan-out ask of the programs, so that each
// can deal with its own BMC, and yet one run serves them all. A run starts when
// every worker has asked for something, or has stepped aside.
type Crew struct {
	ctx   context.Context
	tools *Tools

	mu      sync.Mutex
	shifts  []int // how many workers each batch still to come has
	absent  int   // workers of this batch that have not joined
	busy    int   // workers that may still ask
	waiting []*job
}

// NewCrew expects batches of workers, one after another. The workers of a batch
// must all run at once.
func NewCrew(ctx context.Context, tools *Tools, batchSizes []int) *Crew {
	return &Crew{ctx: ctx, tools: tools, shifts: batchSizes}
}

// A Seat is one worker's place in a crew. A nil Seat can step aside.
type Seat struct {
	crew *Crew
	busy bool
}

// Join seats a worker, who must call [Seat.StepAside] when done. A nil Crew has nil seats.
func (c *Crew) Join() *Seat {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.absent == 0 {
		c.absent, c.shifts = c.shifts[0], c.shifts[1:]
	}
	c.absent--
	c.busy++
	return &Seat{crew: c, busy: true}
}

// StepAside lets the others go on without this worker, until it asks again.
func (s *Seat) StepAside() {
	if s != nil {
		s.crew.mu.Lock()
		defer s.crew.mu.Unlock()
		s.rest()
	}
}

func (s *Seat) rest() {
	c := s.crew
	if s.busy {
		s.busy = false
		c.busy--
	}
	if c.busy == 0 && c.absent == 0 && len(c.waiting) > 0 {
		go c.run(c.waiting)
		c.waiting = nil
	}
}

func (c *Crew) run(jobs []*job) {
	c.tools.run(c.ctx, jobs)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, j := range jobs {
		j.seat.busy = true
		c.busy++
		close(j.done)
	}
}

// ask has the job done, and returns when its result is filled in.
func (s *Seat) ask(j *job) {
	c := s.crew
	j.seat, j.done = s, make(chan struct{})
	c.mu.Lock()
	c.waiting = append(c.waiting, j)
	s.rest()
	c.mu.Unlock()
	select {
	case <-j.done:
		return
	case <-c.ctx.Done():
	}
	c.mu.Lock()
	i := slices.Index(c.waiting, j)
	if i >= 0 {
		c.waiting, j.err = slices.Delete(c.waiting, i, i+1), fault.Mark(c.ctx.Err(), fault.ErrNotSent)
		close(j.done)
	}
	c.mu.Unlock()
	<-j.done
}
