package command

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// demoOptions starts the simulated cluster, and points the options at it alone.
func (s *session) demoOptions(o cluster.Options) (cluster.Options, error) {
	if s.demo == nil {
		// Each command gets a new cluster, so no earlier command could have drained nodes for a repair.
		isRepair := s.node != nil && s.node.Name == "repair"
		mayRepair := s.forAgent && slices.ContainsFunc(s.Set, allowsRepair)
		demo, err := clustertest.Start(clustertest.Options{WantRepair: isRepair || mayRepair})
		if err != nil {
			return o, fmt.Errorf("starting the simulated cluster: %w", err)
		}
		s.demo = demo
	}
	dir := s.demo.ConfigDir()
	o.Env = withoutVariables(o.Env, "CLUSTERCTL_", "SSH_")
	o.Paths = []string{dir}
	o.LoopbackOnly = true
	o.StateDir = cmp.Or(demoStateDir(o.Env), filepath.Join(dir, "state"))
	o.CacheDir = filepath.Join(dir, "cache")
	return o, nil
}

// allowsRepair reports whether a value of --set lets an agent repair nodes.
func allowsRepair(assignment string) bool {
	actions, isAllow := strings.CutPrefix(assignment, "mcp.allow=")
	return isAllow && strings.Contains(actions, "repair")
}

// demoStateDir returns the directory in which the demo's @last and history outlast a
// command, or "" in an environment without a home.
func demoStateDir(env []string) string {
	dir := cluster.DefaultStateDir(env)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "demo")
}
