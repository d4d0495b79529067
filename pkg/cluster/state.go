package cluster

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// state is the directories for what outlives a command. They are made when first written.
type state struct {
	dir, cache string // empty if there is no home
	note       func(string)
	auditNote  sync.Once

	mu                sync.Mutex
	usable, temporary string
}

// DefaultStateDir is where an environment has state kept, or nothing if it has no home.
func DefaultStateDir(env []string) string {
	return config.XDGDir(Options{Env: env}.getenv, "XDG_STATE_HOME", ".local/state", "clusterctl")
}

func newState(o Options) *state {
	return &state{
		dir:   cmp.Or(o.StateDir, DefaultStateDir(o.Env)),
		cache: cmp.Or(o.CacheDir, config.XDGDir(o.getenv, "XDG_CACHE_HOME", ".cache", "clusterctl")),
		note:  o.Note,
	}
}

func (s *state) check() error {
	return errors.Join(statefile.CheckDir(s.dir), statefile.CheckDir(s.cache))
}

// make makes the lasting directory.
func (s *state) make() error {
	if s.dir == "" {
		return errors.New("neither HOME nor XDG_STATE_HOME is set")
	}
	return statefile.MakeDir(s.dir)
}

// writable returns the lasting directory, or if nothing can be written there a
// private one that goes with the Cluster.
func (s *state) writable() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.usable != "" {
		return s.usable, nil
	}
	err := s.make()
	if err == nil {
		probe := filepath.Join(s.dir, fmt.Sprint(".probe-", os.Getpid()))
		err = os.WriteFile(probe, []byte{0}, 0o600)
		_ = os.Remove(probe)
	}
	if err == nil {
		s.usable = s.dir
		return s.usable, nil
	}
	s.note(fmt.Sprintf("the state directory cannot be written, so a temporary one is used: %v", err))
	s.temporary, err = os.MkdirTemp("", "clusterctl-state-")
	s.usable = s.temporary
	return s.usable, err
}

func (s *state) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return os.RemoveAll(s.temporary)
}

// fileNameFor turns any key into a name for a file.
func fileNameFor(key ...string) string {
	return fmt.Sprintf("%.16x.json", sha256.Sum256(fmt.Appendf(nil, "%q", key)))
}

// StateDir is where the audit log, pins and other state are kept. It may not exist yet.
func (c *Cluster) StateDir() string { return c.state.dir }
