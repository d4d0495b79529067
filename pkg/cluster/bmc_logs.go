package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// savedLogsDir is the directory, within the state's or the team's, for hardware logs that were cleared.
const savedLogsDir = "bmc-logs"

// SavedLogs returns where [bmc.Client.PlanClearLog] is to save the logs: in the team's directory,
// or privately if there is none or it fails. It is nil if there is neither directory. A temporary
// directory never stands in, since the logs would be lost with it.
func (c *Cluster) SavedLogs() bmc.LogStore {
	if c.TeamDir() != nil {
		return teamLogs{cluster: c, dir: c.TeamDir().Sub(savedLogsDir)}
	}
	return c.privateLogs()
}

func (c *Cluster) privateLogs() bmc.LogStore {
	if c.state.dir == "" {
		return nil
	}
	return bmc.LogDir(filepath.Join(c.state.dir, savedLogsDir))
}

// teamLogs is the [bmc.LogStore] in the team's directory.
type teamLogs struct {
	cluster *Cluster
	dir     *statefile.Shared
}

func (l teamLogs) Save(ctx context.Context, name string, data []byte) (string, error) {
	// Create also puts the new name on the disk, which matters since the BMC's copy is about to go.
	err := l.dir.Create(ctx, name, data)
	if errors.Is(err, fs.ErrExist) {
		err = l.dir.Replace(ctx, name, data)
	}
	if err == nil {
		return l.dir.Path(name), nil
	}
	private := l.cluster.privateLogs()
	if private == nil || ctx.Err() != nil {
		return "", err
	}
	if err := l.cluster.goOnWithoutTeam(err, "the BMC logs are saved privately"); err != nil {
		return "", err
	}
	return private.Save(ctx, name, data)
}

func (l teamLogs) String() string { return l.dir.Path() }

// ReadSavedLogs returns the hardware logs of the nodes that were saved since a time, by the team
// or privately. It returns all that it could read, with the errors of the rest.
func (c *Cluster) ReadSavedLogs(ctx context.Context, nodes nodeset.Set, since time.Time) ([]bmc.SavedLog, error) {
	var logs []bmc.SavedLog
	var errs []error
	take := func(path string, data []byte, err error) {
		var saved bmc.SavedLog
		if err == nil {
			saved, err = bmc.ParseSavedLog(data)
		}
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", path, err))
		case saved.Cluster == c.Name() && !saved.Time.Before(since) && !saved.Nodes.Intersect(nodes).IsEmpty():
			logs = append(logs, saved)
		}
	}

	if team := c.TeamDir().Sub(savedLogsDir); team != nil {
		files, err := team.List(ctx)
		errs = append(errs, err)
		for _, file := range files {
			if strings.HasSuffix(file.Name, ".json") && !file.ModTime.Before(since) && ctx.Err() == nil {
				data, _, err := team.Read(ctx, file.Name)
				take(team.Path(file.Name), data, err)
			}
		}
	}
	if c.state.dir != "" {
		dir := filepath.Join(c.state.dir, savedLogsDir)
		names, err := fileNames(dir)
		errs = append(errs, err)
		for _, name := range names {
			if strings.HasSuffix(name, ".json") && ctx.Err() == nil {
				data, err := os.ReadFile(filepath.Join(dir, name))
				take(filepath.Join(dir, name), data, err)
			}
		}
	}
	return logs, errors.Join(errors.Join(errs...), ctx.Err())
}
