package slurm

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// clusterName returns the name that the controller has in the accounting database.
func (c *Client) clusterName(ctx context.Context) (string, error) {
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

// A database is one cluster's part of Slurm's accounting database.
type database struct {
	*Client
	cluster string
}

// database asks the controller for the cluster's name, and returns that cluster's part.
func (c *Client) database(ctx context.Context) (database, error) {
	cluster, err := c.clusterName(ctx)
	return database{Client: c, cluster: cluster}, err
}

// show runs "sacctmgr show" with the arguments, and returns its rows with | between the fields.
func (db database) show(ctx context.Context, args ...string) (string, error) {
	return db.run(ctx, append([]string{"sacctmgr", "--noheader", "--parsable2", "show"}, args...)...)
}

// showRows reads the cluster's rows for a query of sacctmgr. No field of the format may hold free text.
func showRows[T any](
	ctx context.Context, db database, query []string, format string, read func(*report.Row) T,
) ([]T, error) {
	output, err := db.show(ctx, append(query, "Cluster="+db.cluster, "Format="+format)...)
	if err != nil {
		return nil, err
	}
	values, err := report.Piped(output, strings.Count(format, ",")+1, read)
	return values, db.unreadable("sacctmgr", err)
}

// An accountingChange is a change to the cluster's part of the database.
type accountingChange struct {
	// verb describes the change in the preview and the audit log.
	verb string
	// invalid, if not nil, is why the request is refused. The refusal goes through the gate,
	// so that the audit log has it.
	invalid error
	// findWork reads the database, and returns what remains to be done.
	findWork func(context.Context, database) (remainingWork, error)
}

// planAccounting plans a change to the database.
func (c *Client) planAccounting(ctx context.Context, g change.Gate, a accountingChange) (*change.Plan[Effect], error) {
	findWork := func(ctx context.Context, _ nodeset.Set) (remainingWork, error) {
		if a.invalid != nil {
			return remainingWork{}, a.invalid
		}
		db, err := c.database(ctx)
		if err != nil {
			return remainingWork{}, err
		}
		return a.findWork(ctx, db)
	}
	return c.planAsWhole(ctx, g, change.Request{Verb: a.verb, AllowEmpty: true}, findWork)
}

// sacctmgr returns the call for a change. Without --immediate, sacctmgr would wait for a confirmation.
func sacctmgr(args ...string) call {
	return call{argv: append([]string{"sacctmgr", "--immediate"}, args...)}
}
