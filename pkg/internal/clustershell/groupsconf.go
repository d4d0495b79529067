package clustershell

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const groupsConf = "groups.conf"

// ReadInstalled returns the groups that nodeset has with these [Dirs]. If none of
// them has a groups.conf, ClusterShell is not installed, and the group files in
// them are read by themselves. With an error it returns what it has read.
func ReadInstalled(dirs []string, shell Shell) (*Groups, error) {
	g := newGroups(shell)
	var paths []string
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, groupsConf))
	}
	conf, err := readINI(paths...)
	if err != nil {
		return g, err
	}
	if conf.lastRead != "" {
		g.unknownIsEmpty = true
		if err := g.addConfigured(conf); err != nil {
			return g, err
		}
		return g, g.chooseDefault(conf)
	}
	for _, dir := range slices.Backward(dirs) {
		if err := g.addFiles(dir); err != nil && !isAbsent(err) {
			return g, err
		}
	}
	return g, g.chooseDefault(conf)
}

// ReadPath returns the groups of a YAML or flat file, or of a directory of them.
// If the directory has a groups.conf, the sources that it defines come first. With
// an error ReadPath returns what it has read.
func ReadPath(path string, shell Shell) (*Groups, error) {
	g := newGroups(shell)
	var paths []string
	if conf := filepath.Join(path, groupsConf); exists(conf) {
		paths = append(paths, conf)
	}
	conf, err := readINI(paths...)
	if err != nil {
		return g, err
	}
	if err := g.addConfigured(conf); err != nil {
		return g, err
	}
	if err := g.addFiles(path); err != nil {
		return g, err
	}
	return g, g.chooseDefault(conf)
}

// addFiles adds those sources of a file or directory that are not there yet.
func (g *Groups) addFiles(path string) error {
	tables, err := readTables(path)
	for _, t := range tables {
		g.add(t.name, t)
	}
	return err
}

// addConfigured adds the sources of confdir, of autodir, and of groups.conf itself.
func (g *Groups) addConfigured(conf *iniFiles) error {
	dir := filepath.Dir(conf.lastRead)
	// groupsdir is the old name of confdir.
	confdir := cmp.Or(conf.get(mainSection, "groupsdir"), conf.get(mainSection, "confdir"))
	files, err := filesIn(confdir.value, dir, ".conf")
	if err != nil {
		return fault.Errorf(fault.Usage, "confdir in %s: %w", confdir.file, err)
	}
	for _, file := range files {
		more, err := readINI(file)
		if err != nil {
			return err
		}
		if err := g.addSections(more); err != nil {
			return err
		}
	}
	if err := g.addAutodir(conf.get(mainSection, "autodir"), dir); err != nil {
		return err
	}
	return g.addSections(conf)
}

// addAutodir adds the sources of the YAML files in the directories of autodir.
func (g *Groups) addAutodir(autodir option, dir string) error {
	files, err := filesIn(autodir.value, dir, ".yaml")
	if err != nil {
		return fault.Errorf(fault.Usage, "autodir in %s: %w", autodir.file, err)
	}
	for _, file := range files {
		tables, err := readTableFile(file)
		if err != nil && !isAbsent(err) {
			return err
		}
		for _, t := range tables {
			if !g.add(t.name, t) {
				return definedTwice(t.name, file)
			}
		}
	}
	return nil
}

// addSections adds a source for each name of each section, as in [slurmpart,sp].
func (g *Groups) addSections(conf *iniFiles) error {
	for _, section := range conf.order {
		if section == mainSection || section == defaultsSection {
			continue
		}
		for name := range strings.SplitSeq(section, ",") {
			s := g.newCommandSource(conf, section, strings.TrimSpace(name))
			if s.commands["map"] == "" && s.commands["mapall"] == "" {
				return fault.Errorf(fault.Usage, "[%s] in %s needs a map or a mapall command", section, s.file)
			}
			if !g.add(s.name, s) {
				return definedTwice(s.name, s.file)
			}
		}
	}
	return nil
}

func (g *Groups) newCommandSource(conf *iniFiles, section, name string) *commandSource {
	s := &commandSource{
		name:     name,
		file:     cmp.Or(conf.get(section, "map").file, conf.get(section, "mapall").file, conf.lastRead),
		dir:      filepath.Dir(conf.lastRead),
		commands: map[string]string{},
		shell:    g.shell,
	}
	for _, key := range commandOptions {
		s.commands[key] = conf.get(section, key).value
	}
	cacheTime, err := strconv.ParseFloat(conf.get(section, "cache_time").value, 64)
	s.uncached = err == nil && cacheTime == 0
	s.flatFile = sync.OnceValue(func() *table {
		if name != flatSource {
			return nil
		}
		tables, _ := readTableFile(flatFileIn(s.dir)) // only a suggestion is at stake
		if len(tables) == 0 {
			return nil
		}
		return tables[0]
	})
	return s
}

func definedTwice(source, file string) error {
	return fault.Errorf(fault.Usage, "%s defines the group source %q a second time; keep one", file, source)
}

// chooseDefault sets the default source. That is the one that groups.conf names, or else
// the first.
func (g *Groups) chooseDefault(conf *iniFiles) error {
	named := conf.get(mainSection, "default")
	if named.value != "" && g.byName[named.value] == nil {
		return fault.Errorf(fault.Usage, "%s names the default group source %q, which no file that can be read defines",
			named.file, named.value)
	}
	g.Default = named.value
	g.DefaultIsNamed = named.value != ""
	if g.Default == "" && len(g.Sources) > 0 {
		g.Default = g.Sources[0]
	}
	return nil
}
