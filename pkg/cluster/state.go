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
	// dir and cacheDir are empty if there is no home.
	dir      string
	cacheDir string
	note     func(string)
	// auditNote guards the note that the audit log cannot be written.
	auditNote sync.Once
	// team is nil unless team.dir is set.
	team *statefile.Shared
	// teamNotes has each note of goOnWithoutTeam that was given.
	teamNotes sync.Map

	mu sync.Mutex
	// usable is the answer of writableDir, once that has been called.
	usable string
	// temporary stands in for dir if dir cannot be written.
	temporary string
}

// StateDir returns where the audit log, pins and other state are kept. The
// directory may not exist yet.
func (c *Cluster) StateDir() string { return c.state.dir }

// DefaultStateDir returns where state is kept in an environment, or "" if the
// environment has no home.
func DefaultStateDir(env []string) string {
	return config.XDGDir(Options{Env: env}.getenv, "XDG_STATE_HOME", ".local/state", "clusterctl")
}

func newState(o Options) *state {
	defaultCacheDir := config.XDGDir(o.getenv, "XDG_CACHE_HOME", ".cache", "clusterctl")
	return &state{
		dir:      cmp.Or(o.StateDir, DefaultStateDir(o.Env)),
		cacheDir: cmp.Or(o.CacheDir, defaultCacheDir),
		note:     o.Note,
	}
}

// checkDirs refuses directories that other accounts could write to.
func (s *state) checkDirs() error {
	return errors.Join(statefile.CheckDir(s.dir), statefile.CheckDir(s.cacheDir))
}

// makeDir makes the state directory.
func (s *state) makeDir() error {
	if s.dir == "" {
		return errors.New("neither HOME nor XDG_STATE_HOME is set")
	}
	return statefile.MakeDir(s.dir)
}

// writableDir returns the state directory. If nothing can be written there, it
// returns a temporary directory, which [Cluster.Close] removes.
func (s *state) writableDir() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.usable != "" {
		return s.usable, nil
	}
	err := s.tryWriting()
	if err == nil {
		s.usable = s.dir
		return s.usable, nil
	}
	s.note(fmt.Sprintf("the state directory cannot be written, so a temporary one is used: %v", err))
	s.temporary, err = os.MkdirTemp("", "clusterctl-state-")
	s.usable = s.temporary
	return s.usable, err
}

// tryWriting writes a byte into the state directory, which also finds a full disk.
func (s *state) tryWriting() error {
	if err := s.makeDir(); err != nil {
		return err
	}
	probe := filepath.Join(s.dir, fmt.Sprint(".probe-", os.Getpid()))
	err := os.WriteFile(probe, []byte{0}, 0o600)
	_ = os.Remove(probe) // it may not have been made
	return err
}

func (s *state) removeTemporary() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return os.RemoveAll(s.temporary)
}

// hashedName turns any key into a name that is safe for a file or a directory.
func hashedName(key ...string) string {
	quoted := fmt.Appendf(nil, "%q", key)
	return fmt.Sprintf("%.16x", sha256.Sum256(quoted))
}
