package cluster_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/provision"
)

func errorOf[T any](_ T, err error) error { return err }

func TestAnEmbeddersMistakesChangeNothing(t *testing.T) {
	sim, site := openSimulated(t)
	ctx := t.Context()
	node := nodeset.MustParse("exe0001")
	touch := fanout.Job{Argv: []string{"touch", "/tmp/planned"}}
	bmcs, err := site.BMC()
	require.NoError(t, err)
	busy, err := bmcs.BMC(ctx, "exe0050")
	require.NoError(t, err)
	noWork := func(context.Context, nodeset.Set) (change.Work[int], error) { return change.Work[int]{}, nil }

	for cause, err := range map[string]error{
		"is empty":     errorOf(site.PlanExec(ctx, nodeset.Set{}, cluster.Access{}, touch)),
		"has no stage": errorOf(provision.Workflow{}.Plan(ctx, site.Gate(), node)),
		"has no Do":    errorOf(change.Prepare(ctx, site.Gate(), change.Request{Nodes: node}, noWork)),
		"no Addresses": errorOf((&provision.PXE{Root: "/srv"}).Status(ctx, node)),
		"no Runner":    errorOf((&provision.DHCP{ConfigPath: "/etc/dhcpd.conf"}).Config(ctx)),
		"and Files":    errorOf(secrets.Delivery{}.Push(ctx, "exe0001")),
		"no Target":    errorOf(new(fabric.Adapters).List(ctx, node)),
		"has jobs":     errorOf(busy.SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerOff, Jobs: site.JobCheck()})),
	} {
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Usage, fault.Of(err), cause)
	}
	assert.Empty(t, sim.Changes())

	t.Run("nil functions are left out", func(t *testing.T) {
		shell, err := site.Shell(cluster.Access{})
		require.NoError(t, err)
		assert.NoError(t, shell.Status(progress.With(ctx, nil), node, nil).Err())
		assert.NoError(t, bmcs.Checkups(ctx, node, nil).Err())
	})

	t.Run("a plan runs what it previewed, and nothing runs after Close", func(t *testing.T) {
		plan, err := site.PlanExec(ctx, node, cluster.Access{}, touch)
		require.NoError(t, err)
		touch.Argv[1] = "/tmp/other"
		require.NoError(t, errorOf(plan.Apply(ctx, change.Yes)))

		require.NoError(t, site.Close())
		assert.ErrorIs(t, fanout.Exec(ctx, site.SSH(), node, touch).Err(), fault.ErrNotSent)
		assert.Equal(t, []clustertest.Command{{User: "demo", Argv: []string{"touch", "/tmp/planned"}}}, sim.Host("exe0001").Commands()[1:])
	})
}
