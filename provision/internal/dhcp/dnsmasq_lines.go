package dhcp

import (
	"iter"
	"strings"
)

// A dnsmasqFileKind says what the lines of a file are.
type dnsmasqFileKind int

const (
	// optionsFile has lines such as dhcp-host=VALUE.
	optionsFile dnsmasqFileKind = iota
	// hostsFile has only the values of dhcp-host.
	hostsFile
)

// A dnsmasqLine is an option, or a line of a hosts file.
type dnsmasqLine struct {
	number int
	// name is the option's, and is empty in a hosts file.
	name string
	// fields are the parts of the value. There is at least one.
	fields []string
}

// dnsmasqLines yields the lines of a file that are not blank.
func dnsmasqLines(text string, kind dnsmasqFileKind) iter.Seq[dnsmasqLine] {
	return func(yield func(dnsmasqLine) bool) {
		number := 0
		for text := range strings.Lines(text) {
			number++
			line := dnsmasqLine{number: number, fields: dnsmasqFields(text)}
			if kind == optionsFile {
				name, value, _ := strings.Cut(line.fields[0], "=")
				line.name = strings.TrimSpace(name)
				line.fields[0] = strings.TrimSpace(value)
			}
			if line.isBlank() {
				continue
			}
			if !yield(line) {
				return
			}
		}
	}
}

func (l dnsmasqLine) isBlank() bool { return l.name == "" && len(l.fields) == 1 && l.fields[0] == "" }

// dnsmasqFields splits a line at commas, and ends it at a # that follows white space. Both
// are plain text within quotes.
func dnsmasqFields(line string) []string {
	fields := make([]string, 0, strings.Count(line, ",")+1)
	start := 0
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ',':
			fields = append(fields, unquoteField(line[start:i]))
			start = i + 1
		case c == '#' && (i == 0 || line[i-1] <= ' '):
			return append(fields, unquoteField(line[start:i]))
		}
	}
	return append(fields, unquoteField(line[start:]))
}

func unquoteField(field string) string { return strings.ReplaceAll(strings.TrimSpace(field), `"`, "") }

// includes reports whether the line's first field names more to read, and what kind of file that is.
func (l dnsmasqLine) includes() (dnsmasqFileKind, bool) {
	hasPath := l.fields[0] != ""
	switch l.name {
	case "conf-file", "conf-dir":
		return optionsFile, hasPath
	case "dhcp-hostsfile", "dhcp-hostsdir":
		return hostsFile, hasPath
	}
	return optionsFile, false
}

// dnsmasqIncludes returns the files and directories that a file names.
func dnsmasqIncludes(text string) []string {
	if !strings.Contains(text, "conf-") && !strings.Contains(text, "dhcp-hosts") {
		return nil
	}
	var names []string
	for line := range dnsmasqLines(text, optionsFile) {
		if _, ok := line.includes(); ok {
			names = append(names, line.fields[0])
		}
	}
	return names
}

// dnsmasqReads reports whether dnsmasq reads a file of a directory. The suffixes are those of
// conf-dir: *.conf asks for that ending, and .bak bars it.
func dnsmasqReads(name string, suffixes []string) bool {
	isHidden := strings.HasPrefix(name, ".")
	isBackup := strings.HasSuffix(name, "~")
	isAutosave := strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#")
	if isHidden || isBackup || isAutosave {
		return false
	}
	needsEnding := false
	hasEnding := false
	for _, suffix := range suffixes {
		if ending, ok := strings.CutPrefix(suffix, "*"); ok && ending != "" {
			needsEnding = true
			hasEnding = hasEnding || strings.HasSuffix(name, ending)
		} else if suffix != "" && strings.HasSuffix(name, suffix) {
			return false
		}
	}
	return hasEnding || !needsEnding
}
