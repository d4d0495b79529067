// Package ansible reads what ansible-playbook prints through its default callback, without colour.
package ansible

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// A Listing is the output of --list-hosts.
type Listing struct {
	Plays int
	// Hosts are those of all plays.
	Hosts map[string]bool
}

// ParseListing reads the output of --list-hosts, which tells its parts apart by their indentation.
func ParseListing(output string) Listing {
	listing := Listing{Hosts: map[string]bool{}}
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "  play #") {
			listing.Plays++
		}
		if host, found := strings.CutPrefix(line, "      "); found && listing.Plays > 0 {
			listing.Hosts[strings.TrimSpace(host)] = true
		}
	}
	return listing
}

// A Run is the output of a playbook.
type Run struct {
	// Hosts are those of the recap.
	Hosts map[string]Host
	// Aborted says that failures have ended a play for all its hosts.
	Aborted bool
}

// A Host is one line of the recap.
type Host struct {
	OK          int
	Unreachable int
	Failed      int
	// Counts is the line without the name, such as "ok=2 changed=1 unreachable=0 failed=0".
	Counts string
	// Problem is the last task that failed on the host, with its message. It may be empty.
	Problem string
}

var (
	recapLine   = regexp.MustCompile(`^(\S+)\s+: (ok=(\d{1,9})\s+changed=\d+\s+unreachable=(\d{1,9})\s+failed=(\d{1,9}))\b`)
	taskLine    = regexp.MustCompile(`^(?:TASK|RUNNING HANDLER) \[(.*)\]`)
	failureLine = regexp.MustCompile(`^(?:fatal|failed): \[([^\] ]+).*? => (.*)`)
)

// ParseRun reads the output of a playbook. Only the last recap counts, since a task may print one too.
func ParseRun(output string) Run {
	var run Run
	var task string
	problems := map[string]string{}
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "PLAY RECAP") {
			run.Hosts = map[string]Host{}
		}
		if strings.HasPrefix(line, "NO MORE HOSTS LEFT") {
			run.Aborted = true
		}
		if found := taskLine.FindStringSubmatch(line); found != nil {
			task = found[1]
		}
		if found := failureLine.FindStringSubmatch(line); found != nil {
			problems[found[1]] = strings.TrimSuffix(task+": "+message(found[2]), ": ")
		}
		if found := recapLine.FindStringSubmatch(line); found != nil && run.Hosts != nil {
			run.Hosts[found[1]] = Host{
				OK:          number(found[3]),
				Unreachable: number(found[4]),
				Failed:      number(found[5]),
				Counts:      strings.Join(strings.Fields(found[2]), " "),
				Problem:     problems[found[1]],
			}
		}
	}
	return run
}

// number converts digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits) // nine digits always fit
	return n
}

// message returns the msg of a task's result on one line, or nothing. The rest of a result may hold secrets.
func message(result string) string {
	var fields struct {
		Msg string `json:"msg"`
	}
	if err := json.Unmarshal([]byte(result), &fields); err != nil {
		return ""
	}
	return strings.Join(strings.Fields(fields.Msg), " ")
}

// Complaint returns Ansible's stderr from its error on, so that the warnings before do not hide it.
func Complaint(stderr string) string {
	for _, start := range []string{"ERROR! ", "[ERROR]: ", "ansible-playbook: error: "} {
		if _, complaint, found := strings.Cut(stderr, start); found {
			return complaint
		}
	}
	return stderr
}
