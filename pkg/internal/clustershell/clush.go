package clustershell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Words are an option of clush.conf, split as clush splits it.
type Words struct {
	Words []string // nil if the option is not set
	File  string   // the file that sets the option
}

// Clush is what clush.conf says about logging in, outside its run modes.
type Clush struct {
	User          Words // ssh_user
	Program       Words // ssh_path, which may have arguments
	Options       Words // ssh_options
	CopyOptions   Words // scp_options
	CommandPrefix Words // command_prefix
}

// ReadClush reads the clush.conf files of these [Dirs] and of the home directory,
// and then the files of their confdir.
func ReadClush(dirs []string, home string) (Clush, error) {
	var paths []string
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, "clush.conf"))
	}
	if home != "" {
		// ~/.clush.conf wins only over the system's file.
		paths = slices.Insert(paths, min(1, len(paths)), filepath.Join(home, ".clush.conf"))
	}
	conf, err := readINI(paths...)
	if err != nil {
		return Clush{}, err
	}
	confdir := conf.get(mainSection, "confdir")
	files, err := filesIn(confdir.value, filepath.Dir(conf.lastRead), ".conf")
	if err != nil {
		return Clush{}, fault.Errorf(fault.Usage, "confdir in %s: %w", confdir.file, err)
	}
	for _, file := range files {
		if err := conf.read(file); err != nil {
			return Clush{}, err
		}
	}
	var clush Clush
	fields := map[string]*Words{
		"ssh_user":       &clush.User,
		"ssh_path":       &clush.Program,
		"ssh_options":    &clush.Options,
		"scp_options":    &clush.CopyOptions,
		"command_prefix": &clush.CommandPrefix,
	}
	for key, field := range fields {
		*field, err = wordsOf(conf, key)
		if err != nil {
			return Clush{}, err
		}
	}
	return clush, nil
}

// wordsOf reads an option of clush.conf, in which %% stands for %.
func wordsOf(conf *iniFiles, key string) (Words, error) {
	found := conf.get(mainSection, key)
	if strings.Contains(strings.ReplaceAll(found.value, "%%", ""), "%(") {
		return Words{}, fault.Errorf(fault.Usage,
			"%s in %s refers to another option with %%(...)s; write its value out", key, found.file)
	}
	words, err := splitWords(strings.ReplaceAll(found.value, "%%", "%"))
	if err != nil {
		return Words{}, fault.Errorf(fault.Usage, "%s in %s: %w", key, found.file, err)
	}
	return Words{Words: words, File: found.file}, nil
}
