package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

const (
	auditFile    = "audit.jsonl"
	auditVersion = 1
)

// auditLine is how a record is stored.
type auditLine struct {
	Version int `json:"v"`
	change.Record
}

func (c *Cluster) audit(ctx context.Context, r change.Record) error {
	r.User, r.Context = c.operator(), c.Context()
	line, err := json.Marshal(auditLine{auditVersion, r})
	if err == nil {
		err = c.state.make()
	}
	if err == nil {
		err = statefile.Append(ctx, filepath.Join(c.state.dir, auditFile), line)
	}
	if err == nil || c.options.RequireAudit {
		return err
	}
	c.state.auditNote.Do(func() {
		c.options.Note(fmt.Sprintf("going on without the audit log, which cannot be written: %v", err))
	})
	return nil
}

// operator is the person at work, also behind sudo.
func (c *Cluster) operator() string {
	name := cmp.Or(c.options.getenv("USER"), strconv.Itoa(os.Getuid()))
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	if behind := c.options.getenv("SUDO_USER"); behind != "" && behind != name && os.Getuid() == 0 {
		return behind + " as " + name
	}
	return name
}
