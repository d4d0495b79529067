package cluster

import (
	"context"
	"encoding/json"
	"errors"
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
	// lastVersion is the version of the stored format.
	lastVersion = 1
	// lastLife is how long the record of a terminal that has gone is kept.
	lastLife = 30 * 24 * time.Hour
	// lastLifeForChange is how long @last may choose the nodes of a change.
	lastLifeForChange = 24 * time.Hour
)

// ErrNotGrouped marks the refusal of @last:odd after a command whose output was not grouped.
var ErrNotGrouped = errors.New("the output was not grouped")

// lastGroups are the groups that the source last has after any command.
var lastGroups = []string{"all", "changed", "failed", "ok", "unreachable"}

// A lastRun is the stored record of the latest command on many nodes.
type lastRun struct {
	Version int                    `json:"v"`
	Command string                 `json:"command"`
	Time    time.Time              `json:"time"`
	Groups  map[string]nodeset.Set `json:"groups"`
	// Refused marks a command that ended before it had an outcome for any node.
	Refused bool `json:"refused,omitempty"`
	// NoOdd says why a command with grouped output has no group odd.
	NoOdd string `json:"noOdd,omitempty"`
}

// lastDir returns the directory of the records.
func (s *state) lastDir() string {
	return filepath.Join(s.dir, "last")
}

// lastFile returns the path of the record for one context in one terminal.
func (s *state) lastFile(contextName, terminal string) string {
	return filepath.Join(s.lastDir(), hashedName(contextName, terminal)+".json")
}

// lastFileOfAllContexts returns the path of a refusal whose context is not known.
func (s *state) lastFileOfAllContexts(terminal string) string {
	return filepath.Join(s.lastDir(), hashedName(terminal)+".json")
}

// Remember keeps the outcome of a command on many nodes for @last:ok, failed,
// unreachable, changed and all, in this context and terminal. The command's
// description is stored, so it should hold no arguments.
func (c *Cluster) Remember(command string, outcomes iter.Seq2[string, error], changed nodeset.Set) error {
	return c.RememberGrouped(command, outcomes, changed, nil)
}

// RememberGrouped is [Cluster.Remember] for a command that showed its nodes in groups of equal
// output. Those outside the largest group become @last:odd. That is refused if two groups tie for
// the largest, or if the largest is of nodes that gave no answer. Nil says that nothing was grouped.
func (c *Cluster) RememberGrouped(command string, outcomes iter.Seq2[string, error], changed nodeset.Set, alike []nodeset.Set) error {
	if c.options.DryRun {
		return nil
	}
	groups, err := groupOutcomes(outcomes)
	if err != nil {
		return err
	}
	groups["changed"] = changed
	run := lastRun{
		Version: lastVersion,
		Command: command,
		Time:    time.Now(),
		Groups:  groups,
	}
	if alike != nil {
		groups[oddGroup], run.NoOdd = oddNodes(alike, outcomes)
	}
	path := c.state.lastFile(c.Context(), c.options.Terminal)
	err = c.state.prepareLastDir()
	if err == nil {
		err = run.write(path)
	}
	if err != nil && c.state.dir != "" {
		_ = os.Remove(path) // an older command must not pass for this one
	}
	return err
}

// groupOutcomes sorts nodes into all, ok, failed and unreachable. An unreachable
// node has also failed.
func groupOutcomes(outcomes iter.Seq2[string, error]) (map[string]nodeset.Set, error) {
	names := map[string][]string{}
	for node, err := range outcomes {
		names["all"] = append(names["all"], node)
		if err == nil {
			names["ok"] = append(names["ok"], node)
			continue
		}
		names["failed"] = append(names["failed"], node)
		if fault.Of(err) == fault.Unreachable {
			names["unreachable"] = append(names["unreachable"], node)
		}
	}
	groups := map[string]nodeset.Set{}
	for group, members := range names {
		nodes, err := nodeset.Of(members...)
		if err != nil {
			return nil, err
		}
		groups[group] = nodes
	}
	return groups, nil
}

// RememberRefusal notes that a command on many nodes has no outcome, or none yet, so
// that @last is refused until the next [Cluster.Remember]. The operator would take
// the nodes of an earlier command for those of this one.
//
// It needs no open Cluster, since the configuration may be why the command was
// refused. With an empty Context it applies to all contexts of the terminal.
func (o Options) RememberRefusal(command string) error {
	state := newState(o)
	if o.DryRun || !state.hasLastDir() {
		return nil
	}
	ownFile := state.lastFile(o.Context, o.Terminal)
	path := ownFile
	if o.Context == "" {
		path = state.lastFileOfAllContexts(o.Terminal)
	}
	refusal := lastRun{
		Version: lastVersion,
		Command: command,
		Time:    time.Now(),
		Refused: true,
	}
	err := refusal.write(path)
	if err != nil {
		_ = os.Remove(ownFile) // on a full disk, removing the record still works
	}
	return err
}

// hasLastDir reports whether there can be a record that [Open] would trust.
func (s *state) hasLastDir() bool {
	if s.dir == "" || s.checkDirs() != nil {
		return false
	}
	_, err := os.Stat(s.lastDir())
	return err == nil
}

// prepareLastDir makes the directory of the records, and removes the old ones.
func (s *state) prepareLastDir() error {
	if err := s.makeDir(); err != nil {
		return err
	}
	dir := s.lastDir()
	if err := statefile.MakeDir(dir); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // tidying up is optional
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > lastLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return nil
}

func (r lastRun) hasOdd() bool {
	_, grouped := r.Groups[oddGroup]
	return grouped && r.NoOdd == ""
}

func (r lastRun) write(path string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return statefile.Replace(path, text, 0o600)
}

// readLastRun reports false for a record that is missing, damaged or of another version.
func readLastRun(path string) (lastRun, bool) {
	text, err := os.ReadFile(path)
	if err != nil {
		return lastRun{}, false
	}
	var run lastRun
	if err := json.Unmarshal(text, &run); err != nil {
		return lastRun{}, false
	}
	return run, run.Version == lastVersion
}

// latestRun returns the context's record, or a later refusal that applies to all contexts.
func (c *Cluster) latestRun() (lastRun, bool) {
	if c.state.dir == "" {
		return lastRun{}, false
	}
	run, ok := readLastRun(c.state.lastFile(c.Context(), c.options.Terminal))
	if !ok {
		return lastRun{}, false
	}
	refusal, refused := readLastRun(c.state.lastFileOfAllContexts(c.options.Terminal))
	if refused && refusal.Time.After(run.Time) {
		return refusal, true
	}
	return run, true
}

// lastSource is the group source behind @last.
type lastSource struct {
	cluster *Cluster
	// forChange refuses a record that is older than lastLifeForChange.
	forChange bool
}

func (s lastSource) Resolve(_ context.Context, group string) (string, error) {
	if group != oddGroup && !slices.Contains(lastGroups, group) {
		return "", nodeset.ErrUnknownGroup
	}
	run, ok := s.cluster.latestRun()
	if !ok {
		return "", usagef("no command has run on many hosts in this context and terminal")
	}
	age := time.Since(run.Time).Round(time.Second)
	origin := fmt.Sprintf("%q at %s, %v ago", run.Command, run.Time.Local().Format(time.DateTime), age)
	if run.Refused {
		return "", usagef("the last command, %s, was refused or has not finished, so it has no outcome; "+
			"run it again, or name the nodes", origin)
	}
	if group == oddGroup && !run.hasOdd() {
		if run.NoOdd != "" {
			return "", usagef("after %s, %s", origin, run.NoOdd)
		}
		return "", fault.Mark(usagef("after %s, there are no odd nodes, since its output was not grouped", origin), ErrNotGrouped)
	}
	nodes := run.Groups[group].String()
	if s.forChange && age > lastLifeForChange {
		return "", usagef("it is from %s, and a change takes it only for a day; "+
			"if you do mean its nodes, name them: %q", origin, nodes)
	}
	s.cluster.options.Note(fmt.Sprintf("@last:%s is from %s", group, origin))
	return nodes, nil
}

func (s lastSource) All(ctx context.Context) (string, error) {
	return s.Resolve(ctx, "all")
}

func (s lastSource) List(context.Context) ([]string, error) {
	names := slices.Clone(lastGroups)
	if run, _ := s.cluster.latestRun(); run.hasOdd() {
		names = append(names, oddGroup)
	}
	return names, nil
}
