package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// A journalEntry is one message of a host's journal.
type journalEntry struct {
	time    time.Time
	program string // "kernel", or the name of a unit without ".service"
	message string
}

// Log adds a message to the journal. The program is "kernel" or the name of a service.
func (h *Host) Log(at time.Time, program, message string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logged = append(h.logged, journalEntry{time: at, program: program, message: message})
}

// journal returns all entries, the oldest first. Those before the time of the boot are the previous boot's.
func (h *Host) journal() []journalEntry {
	booted := h.boot.Load().time
	after := func(seconds int, program, message string) journalEntry {
		// A host that has only just rebooted must not log into the future.
		elapsed := min(time.Duration(seconds)*time.Second, time.Since(booted))
		return journalEntry{time: booted.Add(elapsed), program: program, message: message}
	}
	entries := []journalEntry{
		after(-95, "slurmd", "Slurmd shutdown completing"),
		after(-90, "systemd", "Reached target System Reboot."),
		after(0, "kernel", "Linux version "+h.Kernel),
		after(9, "chronyd", "chronyd version 4.5 starting"),
		after(10, "sshd", "Server listening on 0.0.0.0 port 22."),
		after(11, "munge", "Created 2 work threads"),
		after(12, "slurmd", "slurmd version 24.05.4 started"),
		after(13, "systemd", "Reached target Multi-User System."),
	}
	h.mu.Lock()
	entries = append(entries, h.logged...)
	h.mu.Unlock()
	slices.SortStableFunc(entries, func(a, b journalEntry) int { return a.time.Compare(b.time) })
	return entries
}

const journalctlOptions = "version system q,quiet no-pager a,all r,reverse k,dmesg b boot= " +
	"n,lines= o,output= output-fields= u,unit= g,grep= S,since="

// journalctl prints the journal, which every account may read.
func (h *Host) journalctl(p *shell.Process) int {
	flags, ok := p.Flags(journalctlOptions, 0, 1)
	if !ok {
		return 1
	}
	if flags.Has("version") {
		return p.Printf("systemd 252\n+PCRE2\n")
	}
	entries, err := h.chooseEntries(flags)
	if err != nil {
		return p.Fail(err)
	}
	if flags.Has("r") {
		slices.Reverse(entries)
	}
	for _, e := range entries {
		switch format := flags.Value("o", "short"); format {
		case "short":
			p.Printf("%s %s %s: %s\n", e.time.UTC().Format(time.Stamp), h.Name, e.program, e.message)
		case "cat":
			p.Printf("%s\n", e.message)
		case "json":
			line, _ := json.Marshal(map[string]string{ // strings always have a form in JSON
				"__REALTIME_TIMESTAMP": strconv.FormatInt(e.time.UnixMicro(), 10),
				"SYSLOG_IDENTIFIER":    e.program,
				"MESSAGE":              e.message,
			})
			p.Printf("%s\n", line)
		default:
			return p.Failf("the output %q is not simulated", format)
		}
	}
	if len(entries) == 0 && flags.Has("g") {
		return 1
	}
	return 0
}

// chooseEntries returns the entries that the options of journalctl ask for.
func (h *Host) chooseEntries(flags shell.Flags) ([]journalEntry, error) {
	entries := h.journal()
	keep := func(wanted func(journalEntry) bool) {
		entries = slices.DeleteFunc(entries, func(e journalEntry) bool { return !wanted(e) })
	}
	if len(flags.Operands) > 0 && flags.Operands[0] != "_TRANSPORT=kernel" {
		return nil, fmt.Errorf("the match %q is not simulated", flags.Operands[0])
	}
	if flags.Has("k") || len(flags.Operands) > 0 {
		keep(func(e journalEntry) bool { return e.program == "kernel" })
	}
	if flags.Has("k") || flags.Has("b") || flags.Has("boot") {
		booted := h.boot.Load().time
		keep(func(e journalEntry) bool { return e.time.Before(booted) == (flags.Value("boot", "0") == "-1") })
	}
	if flags.Has("u") {
		keep(func(e journalEntry) bool {
			return slices.ContainsFunc(flags.Values("u"), func(unit string) bool {
				matches, _ := path.Match(strings.TrimSuffix(unit, ".service"), e.program) // a bad glob matches nothing
				return matches
			})
		})
	}
	if flags.Has("S") {
		seconds, err := strconv.ParseInt(strings.TrimPrefix(flags.Value("S", ""), "@"), 10, 64)
		if err != nil {
			return nil, errors.New("only --since=@SECONDS is simulated")
		}
		keep(func(e journalEntry) bool { return e.time.Unix() >= seconds })
	}
	if text := flags.Value("g", ""); text != "" {
		if text == strings.ToLower(text) {
			text = "(?i)" + text
		}
		pattern, err := regexp.Compile(text)
		if err != nil {
			return nil, err
		}
		keep(func(e journalEntry) bool { return pattern.MatchString(e.message) })
	}
	if flags.Has("n") {
		lines, err := strconv.Atoi(flags.Value("n", ""))
		if err != nil || lines < 0 {
			return nil, errors.New("--lines needs a number")
		}
		entries = entries[max(0, len(entries)-lines):]
	}
	return entries, nil
}
