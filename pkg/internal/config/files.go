package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// SystemDir is read before the user's directory.
const SystemDir = "/etc/clusterctl"

// UserDir returns the user's own directory of documents, or nothing without a home.
func UserDir(getenv func(string) string) string {
	return XDGDir(getenv, "XDG_CONFIG_HOME", ".config", "clusterctl")
}

// XDGDir returns the path of name within the directory that the variable gives, or else
// within inHome below the home directory. It returns nothing if there is no home either.
func XDGDir(getenv func(string) string, variable, inHome, name string) string {
	if dir := getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, name)
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, inHome, name)
	}
	return ""
}

// findFiles sets s.Files to the files at or in the paths, each once. With no paths it
// searches the system's directory and the user's, which need not exist.
func (s *Store) findFiles(paths []string) {
	searching := len(paths) == 0
	if searching {
		paths = []string{SystemDir, UserDir(s.getenv)}
	}
	seen := map[string]bool{} // by device and inode, since links may lead to one file twice
	add := func(path string, info fs.FileInfo) {
		stat := info.Sys().(*syscall.Stat_t)
		file := fmt.Sprint(stat.Dev, " ", stat.Ino)
		if !seen[file] && s.checkTrusted(path, info) {
			s.Files = append(s.Files, path)
		}
		seen[file] = true
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case searching && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)):
		case path == "":
			s.reportUnreadable(`--config ""`, errors.New("the path is empty; was it an unset variable?"))
		case err != nil:
			s.reportUnreadable(path, err)
		case !info.IsDir():
			add(path, info)
		case s.checkTrusted(path, info):
			s.addDir(path, add)
		}
	}
}

// addDir calls add for each YAML file of a directory that is not hidden.
func (s *Store) addDir(dir string, add func(string, fs.FileInfo)) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.reportUnreadable(dir, err)
	}
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		isYAML := extension == ".yaml" || extension == ".yml"
		if !isYAML || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			s.reportUnreadable(path, err)
			continue
		}
		if info.Mode().IsRegular() {
			add(path, info)
		}
	}
}

func (s *Store) reportUnreadable(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	s.problems.Add(yamltree.Origin{File: path}, "", "cannot be read: %v", err)
	s.incomplete = true
}

// checkTrusted reports whether a file or directory may be read, and adds a problem if not.
func (s *Store) checkTrusted(path string, info fs.FileInfo) bool {
	if err := checkWriters(path, info, s.getenv); err != nil {
		s.problems.Add(yamltree.Origin{File: path}, "", "%v", err)
		s.incomplete = true
		return false
	}
	return true
}
