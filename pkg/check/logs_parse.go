package check

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/redact"
)

const (
	maxLogMessage = 4096
	maxLogProgram = 64
)

// A logSource is the kind of a section of logScript's output.
type logSource string

const (
	fromJournal logSource = "journal"
	fromDmesg   logSource = "dmesg"
	fromSyslog  logSource = "syslog"
)

// A logSection is the lines of one run of journalctl, dmesg or tail.
type logSection struct {
	source logSource
	// most is the number of lines after which the node has cut the section.
	most  int
	lines int
	// reachesStart says that the section has an entry from before the time that was asked for.
	reachesStart bool
	// previous is the entry before, which a line without a time continues.
	previous LogEntry
	entries  []LogEntry
}

// A logParser reads the output of logScript on one node.
type logParser struct {
	logSearch
	node string
	// said is the last line of the script's stderr.
	said string

	clock   logClock
	section logSection
	// heard has the units of which the file of syslog has an entry.
	heard map[string]bool
	// cursors has the entries of the journal so far, since two units may share an entry.
	cursors map[string]bool
	ended   bool
	log     Log
}

// parse reads the output of logScript. Said is the last line of its stderr.
func (s logSearch) parse(node string, output io.Reader, said string) (Log, error) {
	p := &logParser{logSearch: s, node: node, said: said, heard: map[string]bool{}, cursors: map[string]bool{}}
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, fanout.MaxOutput+1)
	for lines.Scan() {
		directive, isDirective := strings.CutPrefix(lines.Text(), "#")
		if !isDirective {
			p.readEntry(lines.Text())
			continue
		}
		if err := p.readDirective(directive); err != nil {
			return Log{}, err
		}
	}
	if err := lines.Err(); err != nil {
		return Log{}, fmt.Errorf("reading its log: %w", err)
	}
	if !p.ended {
		return Log{}, errors.New("its log breaks off")
	}
	p.endSection()
	if len(p.log.Entries) == 0 && p.log.Unreadable > 0 {
		return Log{}, errors.New("its log has lines in a form that is not known, and no other line matches")
	}
	sortLogEntries(p.log.Entries)
	if excess := len(p.log.Entries) - s.Limit; excess > 0 {
		p.log.Entries = slices.Clone(p.log.Entries[excess:])
		p.log.Cut = true
	}
	return p.log, nil
}

// readDirective reads one of the script's own lines.
func (p *logParser) readDirective(line string) error {
	word, rest, _ := strings.Cut(line, " ")
	switch word {
	case "clock":
		p.clock = parseLogClock(rest)
	case string(fromJournal), string(fromDmesg), string(fromSyslog):
		return p.startSection(logSource(word), rest)
	case "silent":
		if slices.Contains(p.Units, rest) && !slices.Contains(p.log.SilentUnits, rest) {
			p.log.SilentUnits = append(p.log.SilentUnits, rest)
		}
	case "exit":
		foundNothing := rest == "1" && p.pattern != nil && p.said == ""
		if rest != "0" && !foundNothing {
			return fmt.Errorf("journalctl failed: %s", cmp.Or(p.said, "exit "+fault.Excerpt(rest, 8)))
		}
	case "refused":
		return logRefusal(rest)
	case "end":
		p.ended = true
	}
	return nil
}

// logRefusal words the script's reason for reading nothing.
func logRefusal(reason string) error {
	switch reason {
	case "boot":
		return errors.New("it keeps no log of its previous boot; that needs a journal in /var/log/journal")
	case "none":
		return errors.New("it has no journal, no /var/log/syslog and no /var/log/messages")
	case "journal":
		err := errors.New("this account may not read the journal; that needs root or the group systemd-journal")
		return fault.Mark(err, ErrLogDenied)
	}
	return fault.Mark(fmt.Errorf("it has no journal, and this account may not read %s", fault.Excerpt(reason, 32)), ErrLogDenied)
}

func (p *logParser) startSection(source logSource, details string) error {
	p.endSection()
	count, file, _ := strings.Cut(details, " ")
	most, err := strconv.Atoi(count)
	if err != nil {
		most = math.MaxInt
	}
	p.section = logSection{source: source, most: most}
	if source == fromJournal {
		return nil
	}
	if p.clock.now.IsZero() {
		return errors.New("its clock cannot be read, and without a journal the times depend on it")
	}
	const mostFallbacks = 2
	if len(p.log.Fallbacks) < mostFallbacks {
		p.log.Fallbacks = append(p.log.Fallbacks, cmp.Or(fault.Excerpt(file, 32), string(source)))
	}
	return nil
}

func (p *logParser) endSection() {
	section := p.section
	switch section.source {
	case fromJournal:
		slices.Reverse(section.entries)
	case fromSyslog:
		p.log.SilentUnits = slices.DeleteFunc(slices.Clone(p.Units), func(unit string) bool { return p.heard[unit] })
	}
	if section.source != "" && section.lines >= section.most && !section.reachesStart {
		p.log.Cut = true
	}
	p.log.Entries = append(p.log.Entries, section.entries...)
}

// readEntry reads a line of the present section, and keeps its entry if the query wants it.
func (p *logParser) readEntry(line string) {
	p.section.lines++
	if strings.TrimSpace(line) == "" {
		return
	}
	entry, cursor, ok := p.parseLine(line)
	if !ok {
		p.log.Unreadable++
		return
	}
	p.section.previous = entry
	if p.section.source == fromSyslog && !p.isOfUnit(entry.Program) {
		return
	}
	if entry.Time.Before(p.start()) {
		p.section.reachesStart = true
		return
	}
	if p.hideCredentials {
		entry.Message = redact.Credentials(entry.Message)
	}
	if p.cursors[cursor] || (p.pattern != nil && !p.pattern.MatchString(entry.Message)) {
		return
	}
	if cursor != "" {
		p.cursors[cursor] = true
	}
	// The clones let go of the line, which may be huge.
	entry.Node = p.node
	entry.Program = strings.Clone(fault.Excerpt(entry.Program, maxLogProgram))
	entry.Message = strings.Clone(fault.Excerpt(entry.Message, maxLogMessage))
	p.section.entries = append(p.section.entries, entry)
}

// parseLine reads a line of the present section. Only an entry of the journal has a cursor.
func (p *logParser) parseLine(line string) (entry LogEntry, cursor string, ok bool) {
	switch p.section.source {
	case fromJournal:
		return parseJournalLine(line)
	case fromDmesg:
		entry, ok = p.clock.parseDmesgLine(line)
	case fromSyslog:
		entry, ok = p.clock.parseSyslogLine(line)
	}
	if !ok && !p.section.previous.Time.IsZero() {
		entry = p.section.previous
		entry.Message = strings.TrimSpace(line)
		ok = true
	}
	return entry, "", ok
}

// start returns the time of the oldest entry that is wanted. A file of syslog spans several boots.
func (p *logParser) start() time.Time {
	if p.Since.IsZero() && p.section.source == fromSyslog {
		const slack = 2 * time.Second // the file and the clock have whole seconds
		return p.clock.booted.Add(-slack)
	}
	return p.Since
}

// isOfUnit reports whether the query wants a program's entries, and notes the units that have one.
// Syslog knows no units, so slurmd.service stands for the program slurmd.
func (p *logParser) isOfUnit(program string) bool {
	wanted := len(p.Units) == 0
	for _, unit := range p.Units {
		matches, _ := path.Match(strings.TrimSuffix(unit, ".service"), program) // a bad glob matches nothing
		if matches {
			p.heard[unit] = true
			wanted = true
		}
	}
	return wanted
}
