package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

const (
	lastVersion = 1
	// lastLife is how long the record of a terminal that has gone is kept.
	lastLife = 30 * 24 * time.Hour
)

var lastGroups = []string{"all", "changed", "failed", "ok", "unreachable"}

type lastRun struct {
	Version int                    `json:"v"`
	Command string                 `json:"command"`
	Time    time.Time              `json:"time"`
	Groups  map[string]nodeset.Set `json:"groups"`
}

func (c *Cluster) lastPath() string {
	return filepath.Join(c.state.dir, "last", fileNameFor(c.Context(), c.options.Terminal))
}

// Remember keeps the outcome of a command on many nodes for @last:ok, failed,
// unreachable, changed and all, in this context and terminal. It is stored, so
// the command's description should hold no arguments.
func (c *Cluster) Remember(command string, outcomes iter.Seq2[string, error], changed nodeset.Set) error {
	if c.options.DryRun {
		return nil
	}
	names := map[string][]string{}
	for node, err := range outcomes {
		group := "failed"
		if err == nil {
			group = "ok"
		} else if fault.Of(err) == fault.Unreachable {
			names["unreachable"] = append(names["unreachable"], node)
		}
		names[group], names["all"] = append(names[group], node), append(names["all"], node)
	}
	run := lastRun{lastVersion, command, time.Now(), map[string]nodeset.Set{"changed": changed}}
	for group, members := range names {
		var err error
		if run.Groups[group], err = nodeset.Of(members...); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(run)
	path := c.lastPath()
	err := c.state.make()
	if err == nil {
		err = statefile.MakeDir(filepath.Dir(path))
	}
	if err == nil {
		pruneOld(filepath.Dir(path))
		err = statefile.Replace(path, text, 0o600)
	}
	if err != nil && c.state.dir != "" {
		_ = os.Remove(path) // an older command must not pass for this one
	}
	return err
}

func pruneOld(dir string) {
	entries, _ := os.ReadDir(dir) // tidying up is optional
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lastLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// lastSource is @last.
type lastSource struct{ cluster *Cluster }

func (s lastSource) Resolve(_ context.Context, group string) (string, error) {
	if !slices.Contains(lastGroups, group) {
		return "", nodeset.ErrUnknownGroup
	}
	var run lastRun
	text, err := os.ReadFile(s.cluster.lastPath())
	if err != nil || s.cluster.state.dir == "" || json.Unmarshal(text, &run) != nil || run.Version != lastVersion {
		return "", fault.Errorf(fault.Usage, "no command has run on many hosts in this context and terminal")
	}
	s.cluster.options.Note(fmt.Sprintf("@last:%s is from %q at %s, %v ago",
		group, run.Command, run.Time.Local().Format(time.DateTime), time.Since(run.Time).Round(time.Second)))
	return run.Groups[group].String(), nil
}

func (s lastSource) All(ctx context.Context) (string, error) { return s.Resolve(ctx, "all") }
func (lastSource) List(context.Context) ([]string, error)    { return slices.Clone(lastGroups), nil }
