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
	// lastLifeForChange is how long @last may choose the nodes of a change.
	lastLifeForChange = 24 * time.Hour
)

var lastGroups = []string{"all", "changed", "failed", "ok", "unreachable"}

type lastRun struct {
	Version int                    `json:"v"`
	Command string                 `json:"command"`
	Time    time.Time              `json:"time"`
	Groups  map[string]nodeset.Set `json:"groups"`
	// Refused marks a command that ended before it had an outcome for any node.
	Refused bool `json:"refused,omitempty"`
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
	run := lastRun{Version: lastVersion, Command: command, Time: time.Now(), Groups: map[string]nodeset.Set{"changed": changed}}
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

// RememberRefusal notes that a command on many nodes has no outcome, or none yet, so
// that @last is refused until the next [Cluster.Remember]. The operator would take
// the nodes of an earlier command for those of this one.
//
// It needs no open Cluster, since the configuration may be why the command was
// refused. With an empty Context it applies to all contexts of the terminal.
func (o Options) RememberRefusal(command string) error {
	state := newState(o)
	dir := filepath.Join(state.dir, "last")
	if _, err := os.Stat(dir); o.DryRun || state.dir == "" || err != nil || state.check() != nil {
		return nil // there is no @last that could mislead
	}
	path := filepath.Join(dir, fileNameFor(o.Terminal))
	if o.Context != "" {
		path = filepath.Join(dir, fileNameFor(o.Context, o.Terminal))
	}
	text, _ := json.Marshal(lastRun{Version: lastVersion, Command: command, Time: time.Now(), Refused: true})
	err := statefile.Replace(path, text, 0o600)
	if err != nil { // on a full disk, removing the record still works
		_ = os.Remove(filepath.Join(dir, fileNameFor(o.Context, o.Terminal)))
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

func readLastRun(path string) (run lastRun, ok bool) {
	text, err := os.ReadFile(path)
	ok = err == nil && json.Unmarshal(text, &run) == nil && run.Version == lastVersion
	return run, ok
}

// latestRun returns the context's record, or a later refusal that applies to all contexts.
func (c *Cluster) latestRun() (run lastRun, ok bool) {
	if c.state.dir == "" {
		return run, false
	}
	run, ok = readLastRun(c.lastPath())
	refusal, refused := readLastRun(filepath.Join(c.state.dir, "last", fileNameFor(c.options.Terminal)))
	if ok && refused && refusal.Time.After(run.Time) {
		return refusal, true
	}
	return run, ok
}

// lastSource is @last.
type lastSource struct {
	cluster   *Cluster
	forChange bool
}

func (s lastSource) Resolve(_ context.Context, group string) (string, error) {
	if !slices.Contains(lastGroups, group) {
		return "", nodeset.ErrUnknownGroup
	}
	run, ok := s.cluster.latestRun()
	if !ok {
		return "", fault.Errorf(fault.Usage, "no command has run on many hosts in this context and terminal")
	}
	age := time.Since(run.Time).Round(time.Second)
	origin := fmt.Sprintf("%q at %s, %v ago", run.Command, run.Time.Local().Format(time.DateTime), age)
	nodes := run.Groups[group]
	switch {
	case run.Refused:
		return "", fault.Errorf(fault.Usage, "the last command, %s, was refused or has not finished, so it has no outcome; "+
			"run it again, or name the nodes", origin)
	case s.forChange && age > lastLifeForChange:
		return "", fault.Errorf(fault.Usage, "it is from %s, and a change takes it only for a day; "+
			"if you do mean its nodes, name them: %q", origin, nodes.String())
	}
	s.cluster.options.Note(fmt.Sprintf("@last:%s is from %s", group, origin))
	return nodes.String(), nil
}

func (s lastSource) All(ctx context.Context) (string, error) { return s.Resolve(ctx, "all") }
func (lastSource) List(context.Context) ([]string, error)    { return slices.Clone(lastGroups), nil }
