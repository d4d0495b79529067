package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// History returns the changes of the audit log that the filter picks, oldest first. With
// team.dir those are the team's, and what this account has recorded privately. The filter's
// Context and Cluster are this cluster's own, unless the filter names another context.
func (c *Cluster) History(ctx context.Context, f record.Filter) ([]record.Change, error) {
	if c.state.dir == "" && c.TeamDir() == nil {
		return nil, usagef("there is no audit log, since neither HOME nor XDG_STATE_HOME is set")
	}
	f.Context = cmp.Or(f.Context, c.Context())
	if f.Context == c.Context() {
		f.Cluster = cmp.Or(f.Cluster, c.Name())
	}
	return c.auditLog().History(ctx, f)
}

func (c *Cluster) auditLog() record.Log {
	return record.Log{
		Dir:  c.state.dir,
		Team: c.TeamDir().Sub("audit"),
		Note: c.options.Note,
		OnPrivate: func(cause error) {
			_ = c.goOnWithoutTeam(cause, "this is recorded privately") // the log has returned any refusal itself
		},
	}
}

// audit stores a record of the gate. A log that cannot be written must not stop a
// rescue, so that is only a note unless the options require the log.
func (c *Cluster) audit(ctx context.Context, r change.Record) error {
	r.User = c.Operator()
	r.Context = c.Context()
	var err error
	if c.TeamDir() == nil {
		err = c.state.makeDir()
	}
	if err == nil {
		err = c.auditLog().Append(ctx, r)
	}
	if err == nil || c.options.RequireAudit || errors.Is(err, statefile.ErrUnsafe) {
		return err
	}
	c.state.auditNote.Do(func() {
		c.options.Note(fmt.Sprintf("going on without the audit log, which cannot be written: %v", err))
	})
	return nil
}
