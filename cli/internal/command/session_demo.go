package command

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// demoOptions start the simulated cluster and point the options at it alone. Its
// state has a directory of its own, so that @last and history work across commands.
func (s *session) demoOptions(o cluster.Options) (cluster.Options, error) {
	if s.demo == nil {
		demo, err := clustertest.Start(clustertest.Options{})
		if err != nil {
			return o, fmt.Errorf("starting the simulated cluster: %w", err)
		}
		s.demo = demo
	}
	o.Env = slices.DeleteFunc(o.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "CLUSTERCTL_") || strings.HasPrefix(entry, "SSH_")
	})
	o.Paths, o.LoopbackOnly = []string{s.demo.ConfigDir()}, true
	o.StateDir, o.CacheDir = filepath.Join(s.demo.ConfigDir(), "state"), filepath.Join(s.demo.ConfigDir(), "cache")
	if lasting := demoStateDir(o.Env); lasting != "" {
		o.StateDir = lasting
	}
	return o, nil
}

// demoStateDir is empty in an environment without a home.
func demoStateDir(env []string) string {
	dir := cluster.DefaultStateDir(env)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "demo")
}
