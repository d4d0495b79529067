package route

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// The libraries for ssh_config refuse or misread the Match lines of stock files,
// and asking ssh -G takes a minute for ten thousand hosts.

const maxIncludeDepth = 16

// file is one parsed ssh_config.
type file struct {
	blocks []block
	// Blocks whose Host line has only plain names are found by name, so that a
	// file with a block for each node is not searched for each node.
	byName  map[string][]int
	general []int
}

// block is the lines under one Host or Match, or before the first.
type block struct {
	hosts, match []string
	lines        []line
}

type line struct {
	keyword  string // in lower case
	args     []string
	included []*file
}

// synonyms are former names of keywords.
var synonyms = map[string]string{
	"challengeresponseauthentication": "kbdinteractiveauthentication",
	"pubkeyacceptedkeytypes":          "pubkeyacceptedalgorithms",
}

// SplitSetting separates the keyword of a line from its value.
func SplitSetting(text string) (keyword, value string) {
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text, " \t=")
	if end < 0 {
		return text, ""
	}
	value = strings.TrimPrefix(strings.TrimSpace(text[end:]), "=")
	return text[:end], strings.TrimSpace(value)
}

func parseLine(text string) (line, error) {
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text, " \t=")
	if end < 0 {
		return line{}, errors.New("a keyword without a value")
	}
	l := line{keyword: strings.ToLower(text[:end])}
	if current, ok := synonyms[l.keyword]; ok {
		l.keyword = current
	}
	rest := strings.TrimPrefix(strings.TrimSpace(text[end:]), "=")
	if strings.HasSuffix(l.keyword, "command") { // the rest is a shell's to read
		l.args = []string{strings.TrimSpace(rest)}
		return l, nil
	}
	var err error
	if l.args, err = splitWords(rest); err == nil && (len(l.args) == 0 || l.args[0] == "") {
		err = errors.New("a keyword without a value")
	}
	return l, err
}

func splitWords(text string) ([]string, error) {
	var words []string
	for text = strings.TrimSpace(text); text != "" && text[0] != '#'; text = strings.TrimSpace(text) {
		var word []byte
		var quote byte
		for ; text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t'); text = text[1:] {
			switch c := text[0]; {
			case c == '\\' && len(text) > 1 && (strings.Contains(`\"'`, text[1:2]) || text[1] == ' ' && quote == 0):
				text = text[1:]
				word = append(word, text[0])
			case c == quote:
				quote = 0
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			default:
				word = append(word, c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		words = append(words, string(word))
	}
	return words, nil
}

// include reads the files that the patterns match; none is fine.
func (r *Resolver) include(patterns []string, relativeTo string, depth int) ([]*file, error) {
	var files []*file
	for _, pattern := range patterns {
		if pattern = r.inHome(pattern); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(relativeTo, pattern)
		}
		paths, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		for _, path := range paths {
			// As for ssh, a wildcard does not find an editor's hidden file, and a directory is empty.
			hidden := filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.'
			if info, err := os.Stat(path); hidden || err == nil && info.IsDir() {
				continue
			}
			f, err := r.readFile(path, depth)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

func (r *Resolver) readFile(path string, depth int) (*file, error) {
	if depth > maxIncludeDepth {
		return nil, fault.Errorf(fault.Usage, "%s: Include goes more than %d deep; does a file include itself?", path, maxIncludeDepth)
	}
	// Whoever can write the file decides which host is dialled, and which keys count.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o002 != 0 {
		return nil, fault.Errorf(fault.Usage, "%s can be written by anyone; run: chmod o-w %[1]s", path)
	}
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r.FilesRead = append(r.FilesRead, path)
	relativeTo := r.inHome("~/.ssh")
	if strings.HasPrefix(path, "/etc/ssh/") {
		relativeTo = "/etc/ssh"
	}
	f := &file{blocks: []block{{}}, byName: map[string][]int{}, general: []int{0}}
	for i, text := range strings.Split(text, "\n") {
		if text = strings.TrimSpace(text); text == "" || text[0] == '#' {
			continue
		}
		l, err := parseLine(text)
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "%s:%d: %v", path, i+1, err)
		}
		switch l.keyword {
		case "host":
			f.open(block{hosts: l.args})
			continue
		case "match":
			f.open(block{match: l.args})
			continue
		case "ignoreunknown":
			r.IgnoredKeywords = append(r.IgnoredKeywords, l.args...)
		case "include":
			if l.included, err = r.include(l.args, relativeTo, depth+1); err != nil {
				return nil, err
			}
		}
		last := &f.blocks[len(f.blocks)-1]
		last.lines = append(last.lines, l)
	}
	return f, nil
}

func (f *file) open(b block) {
	i := len(f.blocks)
	f.blocks = append(f.blocks, b)
	if b.hosts == nil || slices.ContainsFunc(b.hosts, func(host string) bool { return strings.ContainsAny(host, "*?!") }) {
		f.general = append(f.general, i)
		return
	}
	for _, host := range b.hosts {
		f.byName[host] = append(f.byName[host], i)
	}
}

// candidates are the blocks that may apply to the host, in the file's order.
func (f *file) candidates(host string) []int {
	if len(f.byName[host]) == 0 {
		return f.general
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.general, f.byName[host]))))
}
