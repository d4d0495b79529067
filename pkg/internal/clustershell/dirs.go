// Package clustershell reads the configuration of ClusterShell: the groups that
// its nodeset command resolves, and how its clush command logs in.
package clustershell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

const systemDir = "/etc/clustershell"

// Dirs returns the directories in which ClusterShell looks for its configuration.
// All of them are read, and a later one wins, option by option.
func Dirs(getenv func(string) string) []string {
	dirs := []string{systemDir}
	if home := getenv("HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, ".local/etc/clustershell"))
	}
	if prefix := pythonEnvironment(getenv("PATH")); prefix != "" {
		dirs = append(dirs, filepath.Join(prefix, "etc/clustershell"))
	}
	dirs = append(dirs, config.XDGDir(getenv, "XDG_CONFIG_HOME", ".config", "clustershell"))
	dirs = append(dirs, getenv("CLUSTERSHELL_CFGDIR"))
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
}

// pythonEnvironment returns the virtual environment that the first nodeset on the
// PATH is installed in, or nothing if it is in none.
func pythonEnvironment(path string) string {
	for _, dir := range filepath.SplitList(path) {
		program, err := filepath.EvalSymlinks(filepath.Join(dir, "nodeset"))
		if err != nil {
			continue
		}
		prefix := filepath.Dir(filepath.Dir(program))
		if exists(filepath.Join(prefix, "pyvenv.cfg")) || exists(filepath.Join(prefix, "conda-meta")) {
			return prefix
		}
		return ""
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// isAbsent reports whether err says that a file is missing, or that this user may not
// read it. ClusterShell takes such a file to be meant for others, and skips it.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// filesIn returns the files with a suffix in a list of directories, as confdir and
// autodir give it. A directory that is listed twice counts once.
func filesIn(list, configDir, suffix string) ([]string, error) {
	dirs, err := splitWords(list)
	if err != nil {
		return nil, err
	}
	var files []string
	seen := map[string]bool{}
	for _, dir := range dirs {
		dir = filepath.Clean(substitute(dir, map[string]string{"CFGDIR": configDir}))
		if seen[dir] {
			continue
		}
		seen[dir] = true
		entries, err := os.ReadDir(dir)
		if err != nil && !isAbsent(err) {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); name[0] != '.' && strings.HasSuffix(name, suffix) {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	return files, nil
}
