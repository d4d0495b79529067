package provision

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A BootState says what a node would boot from the network. The zero value is a node that is not
// armed.
type BootState struct {
	// Once is the file that the node gets for one start, or empty.
	Once string
	// Persistent is the file that the node gets for every start, or empty.
	Persistent string
	// Dangling says that one of these files does not exist.
	Dangling bool
	// Since is when the one-shot link was made, or without one the persistent link. It is on this
	// machine's clock, but the boot host has measured the age, so time.Since gives the right answer
	// even if the clocks differ. It is zero if the host cannot tell.
	Since time.Time
	// Ageless says that the service never knows since when a node is armed, as a [Provisioner] does not.
	Ageless bool
}

// IsArmed reports whether the node has a link of either kind.
func (s BootState) IsArmed() bool { return s.Once != "" || s.Persistent != "" }

// BootStates asks all the booters at once, and joins their answers. It has a result for each node,
// in the order of the set. A result has an error if a booter could not tell. Its value then still
// has what the other booters said.
func BootStates(ctx context.Context, nodes nodeset.Set, booters ...Booter) fanout.Results[BootState] {
	if nodes.IsEmpty() {
		return nil
	}
	answers := make([]bootAnswer, len(booters))
	var asking sync.WaitGroup
	for i, booter := range booters {
		asking.Go(func() { answers[i] = askBooter(ctx, booter, nodes) })
	}
	asking.Wait()

	var results fanout.Results[BootState]
	for node := range nodes.All() {
		r := fanout.Result[BootState]{Node: node}
		for _, answer := range answers {
			r.Value = r.Value.Join(answer[node].Value)
			if r.Err == nil {
				r.Err = answer[node].Err
			}
		}
		results = append(results, r)
	}
	return results
}

// A bootAnswer is what one boot service said about each node.
type bootAnswer map[string]fanout.Result[BootState]

// askBooter asks one service. If the service fails altogether, every node gets its error.
func askBooter(ctx context.Context, booter Booter, nodes nodeset.Set) bootAnswer {
	answer := bootAnswer{}
	states, err := booter.State(ctx, nodes)
	if states == nil {
		for node := range nodes.All() {
			answer[node] = fanout.Result[BootState]{Node: node, Err: err}
		}
	}
	for _, r := range states {
		answer[r.Node] = r
	}
	return answer
}

// Join adds what another service says about the node. The first link of each kind counts.
func (s BootState) Join(other BootState) BootState {
	joined := s
	onlyOtherHasOnce := s.Once == "" && other.Once != ""
	if !s.IsArmed() || onlyOtherHasOnce {
		joined = other
	}
	joined.Once = cmp.Or(s.Once, other.Once)
	joined.Persistent = cmp.Or(s.Persistent, other.Persistent)
	joined.Dangling = s.Dangling || other.Dangling
	return joined
}
