package route

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// A file is one parsed ssh_config.
type file struct {
	blocks []block
	// byName has the indexes of the blocks whose Host line has only plain names. So a
	// file with a block for each node need not be searched for each node.
	byName map[string][]int
	// general has the indexes of all other blocks.
	general []int
}

// A block is the lines under one Host or Match, or before the first.
type block struct {
	hosts []string
	match []criterion
	lines []line
}

// A fileSet is some parsed files, with what ssh notes while it parses them. Those notes
// hold for every host, whether or not the block with the line applies to the host.
type fileSet struct {
	resolver *Resolver

	files   []*file
	paths   []string // of these files and of those that they include
	ignored []string // the patterns of IgnoreUnknown
	unknown []unknownKeyword
	// needsOpenSSH names the first line that the ssh program may read differently or refuse.
	needsOpenSSH    string
	wantsFinal      bool // a Match asks for a second pass
	hasOpenSSHMatch bool // a Match has a criterion that only the ssh program can judge
	// relativeInclude is a pattern with which the system's files include a file beside them.
	relativeInclude string
}

type unknownKeyword struct {
	keyword string
	place   string // the file and line
}

// checkLine notes a line's unknown keyword, bad value or IgnoreUnknown. The place is
// a function because few lines need it.
func (set *fileSet) checkLine(l line, place func() string) {
	valid, known := syntaxOf[l.keyword]
	switch {
	case !known:
		set.unknown = append(set.unknown, unknownKeyword{keyword: l.keyword, place: place()})
	case !valid(l.args):
		set.leaveToOpenSSH("the value of " + l.keyword + " in " + place())
	case l.keyword == "ignoreunknown":
		set.ignored = append(set.ignored, strings.Split(strings.ToLower(l.args[0]), ",")...)
	}
}

// leaveToOpenSSH notes that the hosts need the ssh program. The first reason is kept.
func (set *fileSet) leaveToOpenSSH(reason string) {
	set.needsOpenSSH = cmp.Or(set.needsOpenSSH, reason)
}

// checkUnknown leaves the hosts to the ssh program if a keyword is unknown, and no IgnoreUnknown
// of these files or of ignoredBefore covers it. Such a keyword may be a misspelt Host or Port.
func (set *fileSet) checkUnknown(ignoredBefore []string) {
	for _, unknown := range set.unknown {
		if !Matches(set.ignored, unknown.keyword) && !Matches(ignoredBefore, unknown.keyword) {
			set.leaveToOpenSSH("the unknown keyword " + unknown.keyword + " in " + unknown.place)
		}
	}
}

// checkOwner refuses a file that anyone can write, and leaves another user's included file to
// the ssh program. Whoever writes the file decides which host is dialled and which keys count.
func (set *fileSet) checkOwner(path string, from origin) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil // reading the file reports it
	}
	if info.Mode()&0o002 != 0 {
		return fault.Errorf(fault.Usage, "%s can be written by anyone; run: chmod o-w %[1]s", path)
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if ok && from.depth > 0 && stat.Uid != 0 && int(stat.Uid) != os.Getuid() {
		set.leaveToOpenSSH("the owner of " + path)
	}
	return nil
}

// readFile parses a file, and the files that it includes for every host.
func (set *fileSet) readFile(path string, from origin) (*file, error) {
	if from.depth > maxIncludeDepth {
		return nil, fault.Errorf(fault.Usage, "%s: Include goes more than %d deep; does a file include itself?",
			path, maxIncludeDepth)
	}
	if err := set.checkOwner(path, from); err != nil {
		return nil, err
	}
	content, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	set.paths = append(set.paths, path)

	f := &file{blocks: []block{{}}, byName: map[string][]int{}, general: []int{0}}
	for i, text := range strings.Split(content, "\n") {
		text = strings.TrimSpace(text)
		if text == "" || text[0] == '#' {
			continue
		}
		place := func() string { return fmt.Sprintf("%s:%d", path, i+1) }
		l, err := parseLine(text)
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "%s: %v", place(), err)
		}
		set.checkLine(l, place)
		switch l.keyword {
		case "host":
			f.open(block{hosts: l.args})
		case "match":
			f.open(block{match: set.readMatch(l.args, place)})
		case "include":
			if err := set.addIncludes(f, l.args, from.within(path)); err != nil {
				return nil, err
			}
		default:
			f.add(l)
		}
	}
	return f, nil
}

// readMatch parses the arguments of a Match line, and notes what its criteria need.
func (set *fileSet) readMatch(args []string, place func() string) []criterion {
	criteria, ok := parseMatch(args)
	if !ok {
		set.leaveToOpenSSH("the Match in " + place())
	}
	for _, c := range criteria {
		set.wantsFinal = set.wantsFinal || c.name == "final"
		set.hasOpenSSHMatch = set.hasOpenSSHMatch || c.needsOpenSSH()
	}
	return criteria
}

// add appends a line to the last block.
func (f *file) add(l line) {
	last := &f.blocks[len(f.blocks)-1]
	last.lines = append(last.lines, l)
}

// open starts a new block.
func (f *file) open(b block) {
	i := len(f.blocks)
	f.blocks = append(f.blocks, b)
	if b.hosts == nil || slices.ContainsFunc(b.hosts, IsPattern) {
		f.general = append(f.general, i)
		return
	}
	for _, host := range b.hosts {
		f.byName[host] = append(f.byName[host], i)
	}
}

// candidates returns the indexes of the blocks that may apply to the host, in the file's order.
func (f *file) candidates(host string) []int {
	named := f.byName[host]
	if len(named) == 0 {
		return f.general
	}
	indexes := slices.Concat(f.general, named)
	slices.Sort(indexes)
	return slices.Compact(indexes)
}
