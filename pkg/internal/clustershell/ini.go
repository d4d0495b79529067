package clustershell

import (
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

const (
	mainSection = "Main"
	// defaultsSection holds options that every other section inherits.
	defaultsSection = "DEFAULT"
)

// An option is a value, with the file that gave it.
type option struct {
	value string
	file  string
}

// iniFiles are files in the format of Python's configparser, read on top of each other.
type iniFiles struct {
	order    []string // the sections, as they first appear
	sections map[string]map[string]option
	lastRead string // the path of the file that wins
}

// readINI reads those of the files that are there.
func readINI(paths ...string) (*iniFiles, error) {
	files := &iniFiles{sections: map[string]map[string]option{}}
	for _, path := range paths {
		if err := files.read(path); err != nil {
			return files, err
		}
	}
	return files, nil
}

// get returns an option of a section, or the zero option if it is not set.
func (f *iniFiles) get(section, key string) option {
	if found, ok := f.sections[section][key]; ok {
		return found
	}
	return f.sections[defaultsSection][key]
}

// read lays one more file over those that have been read. It skips an absent file.
func (f *iniFiles) read(path string) error {
	text, err := textfile.ReadFile(path)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	f.lastRead = path
	parser := iniParser{files: f, path: path, seen: map[optionName]bool{}}
	for i, line := range strings.Split(text, "\n") {
		if problem := parser.parseLine(line); problem != "" {
			return fault.Errorf(fault.Usage, "%s:%d: %s", path, i+1, problem)
		}
	}
	return nil
}

// An iniParser is the state of reading one file.
type iniParser struct {
	files   *iniFiles
	path    string
	section string
	key     string // of the option that a more deeply indented line continues
	indent  int    // of that option's line
	seen    map[optionName]bool
}

type optionName struct {
	section string
	key     string
}

// parseLine returns what is wrong with the line, or nothing.
func (p *iniParser) parseLine(line string) (problem string) {
	text := strings.TrimSpace(line)
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	switch {
	case text == "" || text[0] == '#' || text[0] == ';':
		return ""
	case p.key != "" && indent > p.indent:
		soFar := p.files.sections[p.section][p.key].value
		p.set(strings.TrimSpace(soFar + "\n" + text))
		return ""
	case text[0] == '[' && strings.LastIndexByte(text, ']') > 1:
		p.startSection(text[1:strings.LastIndexByte(text, ']')])
		return ""
	}
	separator := strings.IndexAny(text, ":=")
	if separator < 1 || p.section == "" {
		return "write OPTION: VALUE, below a [SECTION]"
	}
	p.key = strings.ToLower(strings.TrimSpace(text[:separator]))
	p.indent = indent
	name := optionName{section: p.section, key: p.key}
	if p.seen[name] {
		return p.key + " is set twice in [" + p.section + "]; keep one"
	}
	p.seen[name] = true
	p.set(strings.TrimSpace(text[separator+1:]))
	return ""
}

func (p *iniParser) startSection(name string) {
	p.section = name
	p.key = ""
	if p.files.sections[name] == nil {
		p.files.sections[name] = map[string]option{}
		p.files.order = append(p.files.order, name)
	}
}

func (p *iniParser) set(value string) {
	p.files.sections[p.section][p.key] = option{value: value, file: p.path}
}
