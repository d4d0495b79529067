package fanout_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A site counts logins and work, which take a second each on the clock of a synctest bubble.
type site struct {
	down    string // the node whose login fails after a minute
	failing string // the node whose work fails

	mu          sync.Mutex
	dialled     []string
	started     []string
	loggedIn    int
	mostLogins  int
	running     int
	mostRunning int
}

func (s *site) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *site) logIn(_ context.Context, node string) (func(), error) {
	s.update(func() { s.dialled = append(s.dialled, node) })
	if node == s.down {
		time.Sleep(time.Minute)
		return nil, fault.Errorf(fault.Unreachable, "down")
	}
	time.Sleep(time.Second)
	s.update(func() {
		s.loggedIn++
		s.mostLogins = max(s.mostLogins, s.loggedIn)
	})
	return func() { s.update(func() { s.loggedIn-- }) }, nil
}

func (s *site) work(_ context.Context, node string) (bool, error) {
	s.update(func() {
		s.started = append(s.started, node)
		s.running++
		s.mostRunning = max(s.mostRunning, s.running)
	})
	defer s.update(func() { s.running-- })
	time.Sleep(time.Second)
	if node == s.failing {
		return false, errors.New("failed")
	}
	return true, nil
}

// run works on ten nodes, and returns the results and the time that they took.
func (s *site) run(ctx context.Context, t *testing.T, o fanout.Options) (fanout.Results[bool], time.Duration) {
	o.LogIn = s.logIn
	began := time.Now()
	results := fanout.Map(ctx, ten, o, s.work)
	assert.Zero(t, s.loggedIn, "every login has ended")
	return results, time.Since(began)
}

func TestLoginsAhead(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *site){
		"a free place is filled at once": func(t *testing.T, s *site) {
			results, took := s.run(t.Context(), t, fanout.Options{Limit: 2, LoginsAhead: 3})
			assert.NoError(t, results.Err())
			assert.Equal(t, 6*time.Second, took, "one login and five waves")
			assert.Equal(t, 2, s.mostRunning)
			assert.LessOrEqual(t, s.mostLogins, 5)
			assert.Equal(t, time.Second, results[9].Took, "the wait does not count")
		},
		"zero turns it off": func(t *testing.T, s *site) {
			s.run(t.Context(), t, fanout.Options{Limit: 2})
			assert.Empty(t, s.dialled)
		},
		"a node that is down takes no place": func(t *testing.T, s *site) {
			s.down = "n0"
			results, took := s.run(t.Context(), t, fanout.Options{Limit: 2, LoginsAhead: 3})
			assert.Equal(t, time.Minute, took)
			assert.Equal(t, "n0", results.Failed().String())
			assert.Equal(t, fault.ErrNotSent, fault.Delivery(results[0].Err))
			assert.Equal(t, 2, s.mostRunning)
			assert.NotContains(t, s.started, "n0")
		},
		"one at a time keeps the order": func(t *testing.T, s *site) {
			s.down = "n1"
			s.run(t.Context(), t, fanout.Options{Limit: 1, LoginsAhead: 5})
			assert.Equal(t, slices.Collect(nodeset.MustParse("n[0,2-9]").All()), s.started)
		},
		"a later batch is not logged in to": func(t *testing.T, s *site) {
			s.failing = "n4"
			s.run(t.Context(), t, fanout.Options{Limit: 2, LoginsAhead: 8, Batch: 5, StopAfter: 1})
			assert.ElementsMatch(t, []string{"n0", "n1", "n2", "n3", "n4"}, s.dialled)
		},
		"nor is a node that failures may leave out": func(t *testing.T, s *site) {
			s.run(t.Context(), t, fanout.Options{Limit: 2, LoginsAhead: 8, StopAfter: 1})
			assert.Empty(t, s.dialled)
		},
		"an interrupt starts no node that waits": func(t *testing.T, s *site) {
			ctx, interrupt := context.WithCancel(t.Context())
			time.AfterFunc(1500*time.Millisecond, interrupt)
			results, _ := s.run(ctx, t, fanout.Options{Limit: 2, LoginsAhead: 3})
			assert.Len(t, s.started, 2)
			assert.Len(t, s.dialled, 5)
			for _, r := range results {
				if !slices.Contains(s.started, r.Node) {
					assert.Equal(t, fanout.Interrupted, fanout.EndingOf(r.Err))
					assert.Equal(t, fault.ErrNotSent, fault.Delivery(r.Err))
				}
			}
		},
		"a node that is not admitted is not dialled": func(t *testing.T, s *site) {
			job := fanout.Job{Options: fanout.Options{Limit: 2, LoginsAhead: 3, LogIn: s.logIn}}
			job.Admit = func(_ context.Context, node string) error {
				return map[string]error{"n7": errors.New("busy")}[node]
			}
			succeed := runner(func(string, transport.Command) (int, error) { return 0, nil })
			assert.Equal(t, "n7", fanout.Exec(t.Context(), succeed, ten, job).Failed().String())
			assert.NotContains(t, s.dialled, "n7")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, new(site)) })
		})
	}
}

func TestOnlyARunThatMostlyWaitedIsHeldUp(t *testing.T) {
	for name, test := range map[string]struct {
		options fanout.Options
		down    string
		want    int
	}{
		"five waves":                 {options: fanout.Options{Limit: 2}, want: 1},
		"five waves, logged in":      {options: fanout.Options{Limit: 2, LoginsAhead: 8}, want: 1},
		"a short wait":               {options: fanout.Options{Limit: 5}},
		"the pauses between batches": {options: fanout.Options{Limit: 2, Batch: 5, Pause: time.Minute}},
		"a node that is down":        {options: fanout.Options{Limit: 2, LoginsAhead: 8}, down: "n3"},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			test.options.OnHeldUp = func() { calls++ }
			s := &site{down: test.down}
			s.run(t.Context(), t, test.options)
			assert.Equal(t, test.want, calls, name)
		})
	}
}
