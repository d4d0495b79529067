package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// SystemDir is read before the user's directory.
const SystemDir = "/etc/clusterctl"

// UserDir is the user's own directory of documents, or nothing without a home.
func UserDir(getenv func(string) string) string {
	return XDGDir(getenv, "XDG_CONFIG_HOME", ".config", "clusterctl")
}

// XDGDir is name within the directory that the variable gives, or else within
// inHome. It is empty if there is no home either.
func XDGDir(getenv func(string) string, variable, inHome, name string) string {
	if dir := getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, name)
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, inHome, name)
	}
	return ""
}

// findFiles lists the files of the paths, each once. Without paths it searches.
func (s *Store) findFiles(paths []string) {
	searching := len(paths) == 0
	if searching {
		paths = []string{SystemDir, UserDir(s.getenv)}
	}
	seen := map[string]bool{}
	add := func(path string, info fs.FileInfo) {
		stat := info.Sys().(*syscall.Stat_t)
		file := fmt.Sprint(stat.Dev, " ", stat.Ino)
		if !seen[file] && s.trusted(path, info) {
			s.Files = append(s.Files, path)
		}
		seen[file] = true
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case searching && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)):
		case path == "":
			s.unreadable(`--config ""`, errors.New("the path is empty; was it an unset variable?"))
		case err != nil:
			s.unreadable(path, err)
		case !info.IsDir():
			add(path, info)
		case s.trusted(path, info):
			s.scan(path, add)
		}
	}
}

func (s *Store) scan(dir string, add func(string, fs.FileInfo)) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.unreadable(dir, err)
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		path := filepath.Join(dir, entry.Name())
		if name[0] == '.' || filepath.Ext(name) != ".yaml" && filepath.Ext(name) != ".yml" {
			continue
		}
		if info, err := os.Stat(path); err != nil {
			s.unreadable(path, err)
		} else if info.Mode().IsRegular() {
			add(path, info)
		}
	}
}

func (s *Store) unreadable(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	s.problems.Add(yamltree.Origin{File: path}, "", "cannot be read: %v", err)
	s.incomplete = true
}

// trusted refuses what others can write, since documents name programs to run.
func (s *Store) trusted(path string, info fs.FileInfo) bool {
	var cause string
	owner := info.Sys().(*syscall.Stat_t)
	mode := info.Mode()
	switch uid := int(owner.Uid); {
	case !mode.IsRegular() && !mode.IsDir(), mode.IsDir() && mode&fs.ModeSticky != 0:
	case uid != 0 && uid != os.Geteuid() && strconv.Itoa(uid) != s.getenv("SUDO_UID"):
		cause = fmt.Sprintf("belongs to user %d, who could change it; it must be yours or root's", uid)
	case mode&0o002 != 0 || mode&0o020 != 0 && !isPrivateGroup(owner):
		cause = "can be written by others; run: chmod go-w " + path
	}
	if cause != "" {
		s.problems.Add(yamltree.Origin{File: path}, "", "%s", cause)
		s.incomplete = true
	}
	return cause == ""
}

// isPrivateGroup recognises the group of one that many systems give each user,
// along with a umask of 002.
func isPrivateGroup(owner *syscall.Stat_t) bool {
	account, accountErr := user.LookupId(strconv.Itoa(int(owner.Uid)))
	group, groupErr := user.LookupGroupId(strconv.Itoa(int(owner.Gid)))
	return owner.Uid != 0 && accountErr == nil && groupErr == nil && group.Name == account.Username
}
