package check

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// A journalField is a field of journalctl's JSON. That is a string, the bytes of a text that is not
// printable, or a list of the values of a field that was given several times.
type journalField string

func (f *journalField) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(f))
	}
	var raw []byte
	if json.Unmarshal(data, &raw) == nil {
		*f = journalField(raw)
		return nil
	}
	var values []string
	err := json.Unmarshal(data, &values)
	*f = journalField(strings.Join(values, " "))
	return err
}

// lastLogTime is the latest time that an entry may have. JSON has no form for years after 9999.
var lastLogTime = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// parseJournalLine reads a line of journalctl --output=json.
func parseJournalLine(line string) (entry LogEntry, cursor string, ok bool) {
	var fields struct {
		Cursor     string       `json:"__CURSOR"`
		Time       int64        `json:"__REALTIME_TIMESTAMP,string"`
		Identifier journalField `json:"SYSLOG_IDENTIFIER"`
		Command    journalField `json:"_COMM"`
		PID        journalField `json:"_PID"`
		Message    journalField `json:"MESSAGE"`
	}
	if err := json.Unmarshal([]byte(line), &fields); err != nil || fields.Time <= 0 || fields.Time > lastLogTime.UnixMicro() {
		return LogEntry{}, "", false
	}
	pid, _ := strconv.Atoi(string(fields.PID)) // zero stands for unknown
	entry = LogEntry{
		Time:    time.UnixMicro(fields.Time),
		Program: string(cmp.Or(fields.Identifier, fields.Command)),
		PID:     pid,
		Message: strings.TrimRight(string(fields.Message), "\r\n"),
	}
	return entry, fields.Cursor, true
}

// A logClock is a node's time, which dmesg and the old form of syslog leave to the reader.
type logClock struct {
	now    time.Time // in the node's zone; zero if it is not known
	booted time.Time
}

// parseLogClock reads the seconds since 1970, the zone and the uptime: "1760000000 +0200 4711.08".
func parseLogClock(text string) logClock {
	words := strings.Fields(text)
	if len(words) != 3 {
		return logClock{}
	}
	seconds, err := strconv.ParseInt(words[0], 10, 64)
	if err != nil || seconds < 0 || seconds > lastLogTime.Unix() {
		return logClock{}
	}
	zone, err := time.Parse("-0700", words[1])
	if err != nil {
		return logClock{}
	}
	uptime, err := time.ParseDuration(words[2] + "s")
	if err != nil {
		return logClock{}
	}
	_, offset := zone.Zone()
	now := time.Unix(seconds, 0).In(time.FixedZone("", offset))
	return logClock{now: now, booted: now.Add(-uptime)}
}

// parseDmesgLine reads "[ 4711.081500] message".
func (c logClock) parseDmesgLine(line string) (LogEntry, bool) {
	stamp, message, found := strings.Cut(line, "]")
	stamp, isBracketed := strings.CutPrefix(stamp, "[")
	sinceBoot, err := time.ParseDuration(strings.TrimSpace(stamp) + "s")
	if !found || !isBracketed || err != nil {
		return LogEntry{}, false
	}
	return LogEntry{Time: c.booted.Add(sinceBoot), Program: "kernel", Message: strings.TrimPrefix(message, " ")}, true
}

// parseSyslogLine reads "TIME HOST PROGRAM[PID]: message".
func (c logClock) parseSyslogLine(line string) (LogEntry, bool) {
	at, rest, ok := c.cutSyslogTime(line)
	if !ok {
		return LogEntry{}, false
	}
	_, text, _ := strings.Cut(rest, " ") // the host
	tag, message, found := strings.Cut(text, ": ")
	if !found || strings.Count(tag, " ") > 1 {
		return LogEntry{Time: at, Message: text}, true
	}
	// BusyBox puts the facility and the level before the program.
	tag = tag[strings.LastIndex(tag, " ")+1:]
	program, number, _ := strings.Cut(tag, "[")
	pid, _ := strconv.Atoi(strings.TrimSuffix(number, "]")) // zero stands for unknown
	if kernelLine, isStamped := c.parseDmesgLine(message); isStamped && program == "kernel" {
		message = kernelLine.Message
	}
	return LogEntry{Time: at, Program: program, PID: pid, Message: message}, true
}

// cutSyslogTime reads the time at the start of a line, in RFC 3339 or as "Mar  1 08:00:00".
func (c logClock) cutSyslogTime(line string) (at time.Time, rest string, ok bool) {
	word, rest, _ := strings.Cut(line, " ")
	if at, err := time.Parse(time.RFC3339, word); err == nil {
		return at, rest, at.Before(lastLogTime) && at.Unix() > 0
	}
	if len(line) <= len(time.Stamp) {
		return time.Time{}, "", false
	}
	// The old form has no year. It is the latest that does not put the entry into the future.
	tomorrow := c.now.Add(24 * time.Hour)
	for _, year := range []int{tomorrow.Year(), tomorrow.Year() - 1} {
		stamp := strconv.Itoa(year) + " " + line[:len(time.Stamp)]
		at, err := time.ParseInLocation("2006 "+time.Stamp, stamp, c.now.Location())
		if err == nil && at.Before(tomorrow) {
			return at, line[len(time.Stamp)+1:], true
		}
	}
	return time.Time{}, "", false
}
