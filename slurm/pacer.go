package slurm

import (
	"context"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// requestsPerCall is the most requests that one run of sinfo, squeue or scontrol makes.
	requestsPerCall = 2
	// paceSlowdown is how many times slower than the refill a [Pacer] goes. The rest of the
	// quota is for the account's other clients.
	paceSlowdown = 1.5
	// burstShare is the part of the bucket that a [Pacer] may use at once.
	burstShare = 3
)

// A Pacer keeps a client that polls below the controller's [RateLimit]. No call is held up by
// itself, so that a change can follow its reading at once. Call [Pacer.Wait] before each poll.
type Pacer struct {
	runner transport.Runner

	mu sync.Mutex
	// cost is how long a call takes to be paid off. It is zero while there is no limit.
	cost  time.Duration
	burst time.Duration
	// paidOff is when the calls so far will have been.
	paidOff time.Time
}

// Paced returns a copy of the client, and the Pacer that counts the calls of that copy.
func (c *Client) Paced() (*Client, *Pacer) {
	pacer := &Pacer{runner: c.options.Runner}
	paced, _ := New(c.options.withRunner(countingRunner{pacer})) // the options have passed before
	return paced, pacer
}

func (o Options) withRunner(r transport.Runner) Options {
	o.Runner = r
	return o
}

type countingRunner struct{ pacer *Pacer }

func (r countingRunner) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	r.pacer.count()
	return r.pacer.runner.Run(ctx, t, c)
}

func (p *Pacer) count() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); p.paidOff.Before(now) {
		p.paidOff = now
	}
	p.paidOff = p.paidOff.Add(p.cost)
}

// SetLimit sets the limit to stay below. The zero value is none.
func (p *Pacer) SetLimit(limit RateLimit) {
	var perRequest time.Duration
	if limit.Enabled() {
		perRequest = time.Duration(paceSlowdown * float64(limit.Period) / float64(limit.Refill))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cost = requestsPerCall * perRequest
	p.burst = time.Duration(limit.Bucket/burstShare) * perRequest
}

// Wait returns when the next poll is within the limit, or when ctx ends.
func (p *Pacer) Wait(ctx context.Context) error {
	p.mu.Lock()
	pause := time.Until(p.paidOff) - p.burst
	p.mu.Unlock()
	if pause <= 0 {
		return nil
	}
	return progress.Sleep(ctx, pause)
}
