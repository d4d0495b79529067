package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
)

// History returns the changes of the audit log that the filter picks, oldest first.
// The filter's Context is the cluster's own, unless the filter names another.
func (c *Cluster) History(ctx context.Context, f record.Filter) ([]record.Change, error) {
	if c.state.dir == "" {
		return nil, usagef("there is no audit log, since neither HOME nor XDG_STATE_HOME is set")
	}
	f.Context = cmp.Or(f.Context, c.Context())
	return c.auditLog().History(ctx, f)
}

func (c *Cluster) auditLog() record.Log {
	return record.Log{Dir: c.state.dir, Note: c.options.Note}
}

// audit stores a record of the gate. A log that cannot be written must not stop a
// rescue, so that is only a note unless the options require the log.
func (c *Cluster) audit(ctx context.Context, r change.Record) error {
	r.User = c.Operator()
	r.Context = c.Context()
	err := c.state.makeDir()
	if err == nil {
		err = c.auditLog().Append(ctx, r)
	}
	if err == nil || c.options.RequireAudit {
		return err
	}
	c.state.auditNote.Do(func() {
		c.options.Note(fmt.Sprintf("going on without the audit log, which cannot be written: %v", err))
	})
	return nil
}
