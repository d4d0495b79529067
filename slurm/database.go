package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// ClusterName returns the name that the controller has in the accounting database.
func (c *Client) ClusterName(ctx context.Context) (string, error) {
	output, err := c.run(ctx, "scontrol", "show", "config")
	if err != nil {
		return "", err
	}
	name := report.ShownConfig(output).Get("ClusterName")
	if !plainName.MatchString(name) {
		return "", c.unreadable("scontrol", fmt.Errorf("%q is no ClusterName", name))
	}
	return name, nil
}

// A ledger is one cluster's part of the accounting database.
type ledger struct {
	*Client
	cluster string
}

func (c *Client) ledger(ctx context.Context) (ledger, error) {
	cluster, err := c.ClusterName(ctx)
	return ledger{Client: c, cluster: cluster}, err
}

// show runs sacctmgr for fields that hold no free text.
func show[T any](ctx context.Context, l ledger, what []string, format string, read func(*report.Row) T) ([]T, error) {
	output, err := l.run(ctx, slices.Concat([]string{"sacctmgr", "--noheader", "--parsable2", "show"}, what,
		[]string{"Cluster=" + l.cluster, "Format=" + format})...)
	if err != nil {
		return nil, err
	}
	values, err := report.Piped(output, strings.Count(format, ",")+1, read)
	return values, l.unreadable("sacctmgr", err)
}

// planAccounting plans a change to this cluster's part of the database, unless the
// request is invalid.
func (c *Client) planAccounting(
	ctx context.Context,
	g change.Gate,
	verb string,
	invalid error,
	look func(context.Context, ledger) (gap, error),
) (*change.Plan[Effect], error) {
	return c.planGap(ctx, g, change.Request{Verb: verb, AllowEmpty: true}, func(ctx context.Context, _ nodeset.Set) (gap, error) {
		if invalid != nil {
			return gap{}, invalid
		}
		l, err := c.ledger(ctx)
		if err != nil {
			return gap{}, err
		}
		return look(ctx, l)
	})
}

// sacctmgr returns a change. Without --immediate, sacctmgr asks without end.
func sacctmgr(args ...string) call {
	return call{argv: append([]string{"sacctmgr", "--immediate"}, args...)}
}
