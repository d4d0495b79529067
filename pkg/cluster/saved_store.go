package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/statefile"
)

const (
	// savedSetsDir has a directory for each cluster, within the state's or the team's directory.
	savedSetsDir   = "saved-sets"
	savedSetSuffix = ".json"
)

// A setStore keeps the saved sets of one cluster, in a file each. A missing set is
// [fs.ErrNotExist], and a name that is taken is [fs.ErrExist].
type setStore interface {
	read(ctx context.Context, name string) (savedSet, error)
	write(ctx context.Context, name string, data []byte, replace bool) error
	remove(ctx context.Context, name string) error
	files(ctx context.Context) ([]string, error)
}

// setStores returns the team's store and then the private one, if there are such.
func (c *Cluster) setStores() []setStore {
	dir := "cluster-" + url.PathEscape(c.Name())
	var stores []setStore
	if team := c.TeamDir(); team != nil {
		stores = append(stores, teamSets{dir: team.Sub(savedSetsDir).Sub(dir)})
	}
	if c.state.dir != "" {
		stores = append(stores, privateSets{dir: filepath.Join(c.state.dir, savedSetsDir, dir)})
	}
	return stores
}

// isStoreFailure reports whether an error is about a whole store, and not about one of its files.
func isStoreFailure(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, statefile.ErrUnsafe) || errors.Is(err, statefile.ErrMissing) || errors.Is(err, statefile.ErrHung))
}

// setNameOf returns the name of the set that a file holds, and whether it holds one.
func setNameOf(file string) (string, bool) {
	name, found := strings.CutSuffix(file, savedSetSuffix)
	return name, found && savedSetName.MatchString(name)
}

func parseSavedSet(path string, data []byte) (savedSet, error) {
	var set savedSet
	err := json.Unmarshal(data, &set)
	switch {
	case set.Version > savedSetVersion:
		return savedSet{}, fmt.Errorf("%s has version %d; read it with a newer clusterctl", path, set.Version)
	case err != nil || set.Version < 1:
		return savedSet{}, fmt.Errorf("%s is damaged; save the set anew, or forget it", path)
	}
	return set, nil
}

type teamSets struct{ dir *statefile.Shared }

func (s teamSets) read(ctx context.Context, name string) (savedSet, error) {
	data, file, err := s.dir.Read(ctx, name+savedSetSuffix)
	if err != nil {
		return savedSet{}, err
	}
	set, err := parseSavedSet(s.dir.Path(file.Name), data)
	set.User = file.Author(set.User)
	return set, err
}

func (s teamSets) write(ctx context.Context, name string, data []byte, replace bool) error {
	if replace {
		return s.dir.Replace(ctx, name+savedSetSuffix, data)
	}
	return s.dir.Create(ctx, name+savedSetSuffix, data)
}

func (s teamSets) remove(ctx context.Context, name string) error {
	return s.dir.Remove(ctx, name+savedSetSuffix)
}

func (s teamSets) files(ctx context.Context) ([]string, error) {
	entries, err := s.dir.List(ctx)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names, err
}

type privateSets struct{ dir string }

func (s privateSets) path(name string) string { return filepath.Join(s.dir, name+savedSetSuffix) }

func (s privateSets) read(_ context.Context, name string) (savedSet, error) {
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		return savedSet{}, err
	}
	return parseSavedSet(s.path(name), data)
}

func (s privateSets) write(_ context.Context, name string, data []byte, replace bool) error {
	if err := statefile.MakeDir(s.dir); err != nil {
		return err
	}
	if replace {
		return statefile.Replace(s.path(name), data, 0o600)
	}
	// Unlike a rename, a link fails if the name is taken.
	temporary := filepath.Join(s.dir, ".tmp-"+rand.Text())
	if err := statefile.Replace(temporary, data, 0o600); err != nil {
		return err
	}
	return errors.Join(os.Link(temporary, s.path(name)), os.Remove(temporary))
}

func (s privateSets) remove(_ context.Context, name string) error { return os.Remove(s.path(name)) }

func (s privateSets) files(context.Context) ([]string, error) { return fileNames(s.dir) }

// fileNames lists a private directory. One that was never made is empty.
func fileNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
