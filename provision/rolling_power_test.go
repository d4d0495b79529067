package provision_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A modelBMC switches a machine of the world. The world's lock guards its fields.
type modelBMC struct {
	world   *world
	machine *machine
	off     bool
	// readErr fails each read. answer is what a cycle returns after it has been carried out.
	readErr, answer error
}

func (*modelBMC) Via() string { return "model" }

func (b *modelBMC) IsOff(context.Context) (bool, error) {
	b.world.mu.Lock()
	defer b.world.mu.Unlock()
	return b.off, b.readErr
}

func (b *modelBMC) Cycle(ctx context.Context, guard *change.Guard) error {
	return errors.Join(b.SwitchOn(ctx, guard), b.answer)
}

func (b *modelBMC) SwitchOn(ctx context.Context, guard *change.Guard) error {
	if err := guard.Admit(ctx, nodeset.MustParse(b.machine.name)); err != nil {
		return err
	}
	b.world.mu.Lock()
	defer b.world.mu.Unlock()
	b.off = false
	b.world.reboot(b.machine)
	return nil
}

func (b *modelBMC) switchOff() {
	b.off = true
	b.machine.up = time.Now().AddDate(1, 0, 0)
}

func (w *world) bmcs() map[string]*modelBMC {
	bmcs := map[string]*modelBMC{}
	for name, m := range w.machines {
		bmcs[name] = &modelBMC{world: w, machine: m}
	}
	return bmcs
}

// cycling returns a power cycle in a new process, with one node of a rack out at a time and a check to verify.
func (w *world) cycling(bmcs map[string]*modelBMC) provision.Rolling {
	r := w.byRack(limits(2, 1), len(w.machines))
	r.Task = provision.TaskPowerCycle
	r.Check = ""
	r.Verify = []string{"gpu"}
	r.Power.Switches = func(context.Context, nodeset.Set) (map[string]provision.PowerSwitch, error) {
		switches := map[string]provision.PowerSwitch{}
		for name, b := range bmcs {
			switches[name] = b
		}
		return switches, nil
	}
	r.Verifier = func(checks []string, _ time.Duration) provision.Stage {
		assert.Equal(w.t, []string{"gpu"}, checks)
		verify := func(_ context.Context, n *provision.Node) error {
			if w.machines[n.Name].bad {
				return errors.New("gpu: gone")
			}
			return nil
		}
		return provision.Stage{Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
			return provision.Step{Each: verify}, nil
		}}
	}
	return r
}

func TestAPowerCycleIsSentOnceWhereverTheRunIsCutOff(t *testing.T) {
	t.Parallel()
	for moment, cut := 0, true; cut; moment++ {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.machines["n2"].bad = true
			bmcs := w.bmcs()
			first := w.cycling(bmcs)
			cut = false
			cutAt(&first, moment, func() {
				cut = true
				first.Scheduler.(*process).dead.Store(true)
			})
			_, _ = w.start(t.Context(), first)
			run, err := finish(t.Context(), w.cycling(bmcs), w.nodes)
			want := []string{"back 1", "failed 1 rolling run ID failed at verify: power-cycle"}
			require.Equal(t, want, w.endState(run), "at %d: %v", moment, err)
			assert.Equal(t, 1, w.mostDown)
		})
	}
}

func TestAPowerCycleOfANodeThatIsNotInOrder(t *testing.T) {
	const failedAt = "failed 0 rolling run ID failed at "
	refuse := func(r *provision.Rolling) {
		r.Shell.Runner = runnerFunc(func(context.Context, transport.Target, transport.Command) (int, error) {
			return 0, fault.Mark(errNoAnswer, fault.ErrAuth)
		})
	}
	hang := func(b *modelBMC, r *provision.Rolling) {
		b.machine.up = time.Now().AddDate(1, 0, 0)
		inner := r.Shell.Runner
		r.Shell.Runner = runnerFunc(func(ctx context.Context, target transport.Target, c transport.Command) (int, error) {
			if c.Argv[1] != "/proc/uptime" || !b.machine.running() {
				return inner.Run(ctx, target, c)
			}
			_, err := fmt.Fprintln(c.Stdout, time.Since(b.machine.up).Seconds(), 0)
			return 0, err
		})
	}
	for name, c := range map[string]struct {
		setUp func(*modelBMC, *provision.Rolling)
		want  string
	}{
		"it hangs":           {hang, "back 1"},
		"it is off":          {func(b *modelBMC, _ *provision.Rolling) { b.switchOff() }, "skipped 0"},
		"a silent BMC":       {func(b *modelBMC, _ *provision.Rolling) { b.readErr = errNoAnswer }, failedAt + "read power state: power-cycle"},
		"a refused login":    {func(_ *modelBMC, r *provision.Rolling) { refuse(r) }, failedAt + "read boot id: power-cycle"},
		"the answer is lost": {func(b *modelBMC, _ *provision.Rolling) { b.answer = fault.ErrOutcomeUnknown }, "back 1"},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			bmcs := w.bmcs()
			r := w.cycling(bmcs)
			c.setUp(bmcs["n1"], &r)
			run, _ := w.start(t.Context(), r)
			assert.Equal(t, []string{c.want}, w.endState(run), name)
		})
	}
}

func TestAStoredPowerCycleThatLeftItsNodeOffIsFinished(t *testing.T) {
	for _, armed := range []bool{false, true} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			bmcs := w.bmcs()
			bmcs["n1"].switchOff()
			w.machines["n1"].reason = "rolling run k7qm2xfa: power-cycle"
			r := w.cycling(bmcs)
			plant(t, r.Journals, storedJournal(t, "../v3/power-cycle-interrupted"))
			stored, err := r.Journals.Get(storedID)
			require.NoError(t, err)
			assert.Equal(t, map[string]int{"rack": 1}, stored.Options.MaxPer)
			assert.Equal(t, 6*time.Hour, time.Until(stored.Options.Until))
			r.RollingOptions = stored.Options
			want := []string{"back 1", "back 1"}
			if armed {
				r.Armed = func(_ context.Context, nodes nodeset.Set) ([]change.BootLink, error) {
					if !nodes.Contains("n1") {
						return nil, nil
					}
					return []change.BootLink{{Node: "n1", Since: time.Now()}}, nil
				}
				want = []string{"failed 0 rolling run ID failed at power cycle: power-cycle", "pending 0"}
			}
			run, _ := w.resume(r, storedID)
			assert.Equal(t, want, w.endState(run))
		})
	}
}

func TestKill9AroundEachEntryOfAPowerCycle(t *testing.T) {
	lab.Require(t) // for its many processes
	options := provision.RollingOptions{Task: provision.TaskPowerCycle}
	options.Verify = []string{"services"}
	options.MaxPer = map[string]int{"rack": 1}
	options.Until = time.Now().Add(time.Hour)
	s := killEverywhere(t, options, 41)
	for node := range s.nodes.All() {
		assert.Equal(t, []string{"reset 1 PowerCycle"}, s.resets(node), node)
	}
}
