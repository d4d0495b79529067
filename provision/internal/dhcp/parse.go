package dhcp

import (
	"fmt"
	"slices"
	"strings"
)

// A Format is the server that a configuration is for.
type Format string

// The formats.
const (
	ISC     Format = "isc"
	Kea     Format = "kea"
	Dnsmasq Format = "dnsmasq"
)

// A Config is what the files declare.
type Config struct {
	Format Format
	Files  []string // in the order of reading
	Hosts  []Host
	Notes  []string // where the server may have more hosts, or a line is likely a mistake
}

// parse reads the configuration whose main file is root, and all that it includes.
func parse(files Files, root string) (*Config, error) {
	r := &reader{files: files, root: root, seen: map[string]bool{}}
	r.config.Format = files.formatOf(root)
	var err error
	switch r.config.Format {
	case ISC:
		err = parseISC(r)
	case Kea:
		err = parseKea(r)
	case Dnsmasq:
		err = parseDnsmasq(r)
	}
	if err != nil && len(r.config.Files) > 0 { // a stray first line may have hidden the format
		return nil, fmt.Errorf("%w (read in the %s format)", err, r.config.Format)
	}
	if err != nil {
		return nil, err
	}
	return &r.config, nil
}

// formatOf tells the format from the main file. Only dnsmasq reads a directory.
func (f Files) formatOf(root string) Format {
	if f[root].IsDir {
		return Dnsmasq
	}
	return detectFormat(f[root].Text)
}

// detectFormat goes by the first line that only one of the servers would accept.
func detectFormat(text string) Format {
	likely := ISC
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		afterWord := strings.TrimLeft(line, "abcdefghijklmnopqrstuvwxyz0123456789-")
		switch {
		case line == "":
		case afterWord == "": // a switch of dnsmasq, or else the first word of a statement of dhcpd
			likely = Dnsmasq
		case isDnsmasqValue(afterWord):
			return Dnsmasq
		case likely == ISC && strings.ContainsAny(line[:1], "{/<"):
			return Kea
		default:
			return ISC
		}
	}
	return likely
}

// isDnsmasqValue reports whether what follows a line's first word is the value of an option of
// dnsmasq. An assignment of dhcpd ends in a semicolon, or goes on in the next line.
func isDnsmasqValue(text string) bool {
	assigns := strings.HasPrefix(strings.TrimSpace(text), "=")
	goesOn := strings.Count(text, "(") > strings.Count(text, ")")
	return assigns && !strings.HasSuffix(text, ";") && !goesOn
}

// A position is where something stands in the files. The zero position is no place.
type position struct {
	file string
	line int
}

// errorf returns an error that begins with the position.
func (p position) errorf(format string, args ...any) error {
	if p.line == 0 {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %w", p.file, p.line, fmt.Errorf(format, args...))
}

// A reader follows includes for a parser, and holds the parser's result.
type reader struct {
	files  Files
	root   string
	config Config

	// open is the chain of includes that leads to the current file.
	open []string
	// seen has the files that were entered.
	seen map[string]bool
	// size and entered count each file as often as it is included.
	size    int
	entered int
}

// enter returns a file that is included at from. The caller must call leave when it has read the file.
func (r *reader) enter(name string, from position) (File, error) {
	file, found := r.files[name]
	r.size += len(file.Text)
	r.entered++
	switch {
	case slices.Contains(r.open, name):
		chain := strings.Join(r.open, " includes ")
		return file, from.errorf("the includes go in a circle: %s includes %s", chain, name)
	case len(r.open) > maxIncludeDepth:
		return file, from.errorf("includes are nested more than %d deep", maxIncludeDepth)
	case !found:
		return file, from.errorf("cannot read %q", name)
	case file.Problem != "":
		return file, from.errorf("cannot read %s: %s", name, file.Problem)
	case file.IsDir && r.config.Format != Dnsmasq:
		return file, from.errorf("cannot read %s: it is a directory", name)
	case r.size > maxSize:
		return file, from.errorf("%w", errTooLarge)
	case r.entered > maxFiles:
		return file, from.errorf("more than %d files are included", maxFiles)
	}
	r.open = append(r.open, name)
	if !r.seen[name] && !file.IsDir {
		r.seen[name] = true
		r.config.Files = append(r.config.Files, name)
	}
	return file, nil
}

func (r *reader) leave() { r.open = r.open[:len(r.open)-1] }

// note tells the operator something about a line that is no error.
func (r *reader) note(at position, format string, args ...any) {
	r.config.Notes = append(r.config.Notes, at.errorf(format, args...).Error())
}

// noteUnreadHosts notes a setting through which the server gets hosts from outside the files.
func (r *reader) noteUnreadHosts(at position, setting string) {
	r.note(at, "the hosts that %s gives the server are not read", setting)
}
