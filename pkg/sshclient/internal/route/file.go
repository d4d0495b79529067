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

// The libraries for ssh_config refuse or misread the Match lines of stock files,
// and asking ssh -G takes a minute for ten thousand hosts.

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
	hosts []string
	match []criterion
	lines []line
}

// A reading is some files, with what ssh notes while it parses them. Those notes
// hold for every host, whether or not the block with the line applies to it.
type reading struct {
	resolver *Resolver

	files   []*file
	paths   []string // of these files and of those that they include
	ignored []string // the patterns of IgnoreUnknown
	unknown []unknownKeyword
	// doubt names the first line that the ssh program may read differently or refuse.
	doubt        string
	wantsFinal   bool // a Match asks for a second pass
	foreignMatch bool // a Match has a criterion that only the ssh program can judge
	// relativeInclude is a pattern with which the system's files include one beside them.
	relativeInclude string
}

type unknownKeyword struct{ keyword, place string }

// note looks at one line. The place is a function because few lines need it.
func (rd *reading) note(l line, place func() string) {
	valid, known := syntaxOf[l.keyword]
	switch {
	case !known:
		rd.unknown = append(rd.unknown, unknownKeyword{keyword: l.keyword, place: place()})
	case !valid(l.args):
		rd.addDoubt("the value of " + l.keyword + " in " + place())
	case l.keyword == "ignoreunknown":
		rd.ignored = append(rd.ignored, strings.Split(strings.ToLower(l.args[0]), ",")...)
	}
}

func (rd *reading) addDoubt(what string) { rd.doubt = cmp.Or(rd.doubt, what) }

// judgeUnknown doubts the unknown keywords that no IgnoreUnknown covers, of this
// reading or an earlier one. Such a keyword may be a misspelt Host or Port.
func (rd *reading) judgeUnknown(ignoredBefore []string) {
	for _, unknown := range rd.unknown {
		if !Matches(rd.ignored, unknown.keyword) && !Matches(ignoredBefore, unknown.keyword) {
			rd.addDoubt("the unknown keyword " + unknown.keyword + " in " + unknown.place)
		}
	}
}

// checkOwner looks at who can write a file, and so decide which host is dialled
// and which keys count.
func (rd *reading) checkOwner(path string, from origin) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil // reading the file reports it
	}
	if info.Mode()&0o002 != 0 {
		return fault.Errorf(fault.Usage, "%s can be written by anyone; run: chmod o-w %[1]s", path)
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if ok && from.depth > 0 && stat.Uid != 0 && int(stat.Uid) != os.Getuid() {
		rd.addDoubt("the owner of " + path)
	}
	return nil
}

func (rd *reading) readFile(path string, from origin) (*file, error) {
	if from.depth > maxIncludeDepth {
		return nil, fault.Errorf(fault.Usage, "%s: Include goes more than %d deep; does a file include itself?",
			path, maxIncludeDepth)
	}
	if err := rd.checkOwner(path, from); err != nil {
		return nil, err
	}
	content, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rd.paths = append(rd.paths, path)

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
		rd.note(l, place)
		switch l.keyword {
		case "host":
			f.open(block{hosts: l.args})
		case "match":
			f.open(block{match: rd.readMatch(l.args, place)})
		case "include":
			if err := rd.addIncludes(f, l.args, from.within(path)); err != nil {
				return nil, err
			}
		default:
			f.add(l)
		}
	}
	return f, nil
}

func (rd *reading) readMatch(args []string, place func() string) []criterion {
	criteria, ok := parseMatch(args)
	if !ok {
		rd.addDoubt("the Match in " + place())
	}
	for _, c := range criteria {
		rd.wantsFinal = rd.wantsFinal || c.name == "final"
		rd.foreignMatch = rd.foreignMatch || c.isForeign()
	}
	return criteria
}

func (f *file) add(l line) {
	last := &f.blocks[len(f.blocks)-1]
	last.lines = append(last.lines, l)
}

func (f *file) open(b block) {
	i := len(f.blocks)
	f.blocks = append(f.blocks, b)
	if b.hosts == nil || slices.ContainsFunc(b.hosts, func(host string) bool {
		return strings.ContainsAny(host, "*?!")
	}) {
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
