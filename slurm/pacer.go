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
	// burstShare lets a [Pacer] use a third of the bucket at once.
	burstShare = 3
)

// A Pacer keeps a client that polls below the controller's [RateLimit]. Call [Pacer.Wait] before
// each poll. The client's calls themselves never wait, so that a change can follow its reading at once.
type Pacer struct {
	runner transport.Runner

	mu sync.Mutex
	// refillTime is how long the quota takes to recover from one call. It is zero without a limit.
	refillTime time.Duration
	// burst is how far refilledAt may lie in the future before Wait pauses.
	burst time.Duration
	// refilledAt is when the quota will have recovered from all calls so far.
	refilledAt time.Time
}

// Paced returns a copy of the client, and the Pacer that counts the calls of that copy.
func (c *Client) Paced() (*Client, *Pacer) {
	pacer := &Pacer{runner: c.options.Runner}
	options := c.options
	options.Runner = countingRunner{pacer: pacer}
	return &Client{options: options, cache: &siteCache{}}, pacer
}

// A countingRunner tells its Pacer of each command that it runs.
type countingRunner struct{ pacer *Pacer }

func (r countingRunner) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	r.pacer.count()
	return r.pacer.runner.Run(ctx, t, c)
}

// count records one call.
func (p *Pacer) count() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); p.refilledAt.Before(now) {
		p.refilledAt = now
	}
	p.refilledAt = p.refilledAt.Add(p.refillTime)
}

// SetLimit sets the limit to stay below. The zero value means no limit.
func (p *Pacer) SetLimit(limit RateLimit) {
	var perRequest time.Duration
	if limit.Enabled() {
		perRequest = time.Duration(paceSlowdown * float64(limit.Period) / float64(limit.Refill))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refillTime = requestsPerCall * perRequest
	p.burst = time.Duration(limit.Bucket/burstShare) * perRequest
}

// Wait returns when the next poll is within the limit, or when ctx ends.
func (p *Pacer) Wait(ctx context.Context) error {
	p.mu.Lock()
	pause := time.Until(p.refilledAt) - p.burst
	p.mu.Unlock()
	if pause <= 0 {
		return nil
	}
	return progress.Sleep(ctx, pause)
}
