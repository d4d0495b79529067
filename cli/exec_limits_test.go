package cli_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// connectionsTo counts the connections that the first nodes of a site have accepted.
func connectionsTo(site *clustertest.Cluster, nodes int) int {
	total := 0
	for i := 1; i <= nodes; i++ {
		total += site.Host(fmt.Sprintf("exe%04d", i)).Connections()
	}
	return total
}

func TestLoginsGoAheadOfTheLimit(t *testing.T) {
	const nodes = 8
	for flags, wantLogins := range map[string]int{
		"--set fanout.max=2":                            8,
		"--set fanout.max=2 --set fanout.loginsAhead=3": 5,
		"--set fanout.max=2 --set fanout.loginsAhead=0": 2,
		"--set fanout.max=2 --batch 4":                  4,
		"--set fanout.max=2 --max-failures 1":           2,
		"--fanout 2":                                    2,
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			op, site := simulated(t, clustertest.Options{Nodes: nodes})
			var started atomic.Int32
			goOn := make(chan struct{})
			site.Install("service", func(ctx context.Context, _ clustertest.Call) int {
				started.Add(1)
				select {
				case <-goOn:
				case <-ctx.Done():
				}
				return 0
			})
			ended := make(chan outcome, 1)
			go func() { ended <- op.run(strings.Fields("exec @compute " + flags + " -- service")...) }()

			isFull := func() bool { return started.Load() >= 2 && connectionsTo(site, nodes) >= wantLogins }
			require.Eventually(t, isFull, patience, 10*time.Millisecond)
			overflows := func() bool { return started.Load() > 2 || connectionsTo(site, nodes) > wantLogins }
			assert.Never(t, overflows, 200*time.Millisecond, 10*time.Millisecond)
			close(goOn)
			assert.Equal(t, outcome{}, <-ended)
			assert.EqualValues(t, nodes, started.Load())
			assert.Equal(t, nodes, connectionsTo(site, nodes), "each command used the login that was made for it")
		})
	}
}

func TestOnlyADefaultLimitGetsANote(t *testing.T) {
	const note = "waiting for the default limit of 16 hosts at once; fanout.max lifts it"
	for flags, want := range map[string]int{"": 1, "--set fanout.max=16": 0, "--fanout 16": 0} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			op, site := simulated(t, clustertest.Options{Nodes: 17})
			op.seesLimitNotes = true
			// The first sixteen commands hold the last one up, for longer than all else has taken.
			began := time.Now()
			var started atomic.Int32
			site.Install("service", func(context.Context, clustertest.Call) int {
				if started.Add(1) <= 16 {
					time.Sleep(3*time.Second + 2*time.Since(began))
				}
				return 0
			})
			out := op.run(slices.Concat([]string{"exec", "@compute"}, strings.Fields(flags), []string{"--", "service"})...)
			assert.Zero(t, out.code)
			assert.Equal(t, want, strings.Count(out.stderr, note), out.stderr)
		})
	}
}

func TestTheDefaultLimitOfBMCsGetsANote(t *testing.T) {
	t.Parallel()
	const nodes = 32
	op, site := simulated(t, clustertest.Options{Nodes: nodes})
	op.seesLimitNotes = true
	for i := 1; i <= nodes; i++ {
		site.BMC(fmt.Sprintf("exe%04d", i)).SetFault("", clustertest.BMCSilent)
	}
	out := op.run("bmc", "status", "@compute", "--set", "bmc.redfish.timeout=1s")
	assert.Equal(t, 1, strings.Count(out.stderr, "8 BMCs at once; bmc.redfish.maxConcurrent lifts it"), out.stderr)
}

func TestWithNoConfigurationMoreThan64HostsRunAtOnce(t *testing.T) {
	t.Parallel()
	const nodes = 70
	_, site := simulated(t, clustertest.Options{Nodes: nodes})
	var started atomic.Int32
	allRun := make(chan struct{})
	site.Install("service", func(ctx context.Context, _ clustertest.Call) int {
		if started.Add(1) == nodes {
			close(allRun)
		}
		select {
		case <-allRun:
			return 0
		case <-ctx.Done():
			return 1
		}
	})
	op := newOperator(t)
	op.write(".ssh/config", "Include "+site.SSHConfig()+"\n")
	op.ok("exec", "exe[0001-0070]", "--timeout", patience.String(), "--set", "ssh.connectTimeout=1m", "--", "service")
}
