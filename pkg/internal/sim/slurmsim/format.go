package slurmsim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A field is something that a client can print of a T.
type field[T any] struct {
	names string // in lower case, with commas; then its letter for --format, if any
	show  func(T) string
}

// A column is a field with its place in a line.
type column[T any] struct {
	field[T]
	width  int // zero is as wide as the value
	right  bool
	suffix string
}

func findField[T any](fields []field[T], name string) (field[T], error) {
	if len(name) > 1 {
		name = strings.ToLower(name)
	}
	i := slices.IndexFunc(fields, func(f field[T]) bool { return inList(f.names, name) })
	if i < 0 {
		return field[T]{}, notSimulated("the field " + name)
	}
	return fields[i], nil
}

var (
	longColumn  = regexp.MustCompile(`(?P<name>[\w-]+)(?P<sized>:(?P<right>\.?)(?P<width>\d{0,4})(?P<suffix>[^,]*))?`)
	shortColumn = regexp.MustCompile(`%(?P<sized>(?P<right>\.?)(?P<width>\d{0,4}))(?P<name>\w)(?P<suffix>[^%]*)`)
)

// parseLayout reads the --Format or --format of sinfo and squeue.
func parseLayout[T any](r *request, fields []field[T], standard string) ([]column[T], error) {
	pattern := shortColumn
	format := r.Value("o", standard)
	if r.Has("O") {
		pattern = longColumn
		format = r.Value("O", "")
	}
	var columns []column[T]
	for _, match := range pattern.FindAllStringSubmatch(format, -1) {
		part := func(name string) string { return match[pattern.SubexpIndex(name)] }
		f, err := findField(fields, part("name"))
		if err != nil {
			return nil, err
		}
		width, _ := strconv.Atoi(part("width")) // zero if absent
		if r.Has("O") && part("sized") == "" {
			width = 20
		}
		columns = append(columns, column[T]{field: f, width: width, right: part("right") != "", suffix: part("suffix")})
	}
	return columns, nil
}

// parseDelimited reads a format of sacct, sacctmgr or sshare, for parsable output. As
// in sacctmgr, a field that is repeated counts only in its last place.
func parseDelimited[T any](fields []field[T], format, delimiter string) ([]column[T], error) {
	var columns []column[T]
	words := strings.Split(format, ",")
	for i, word := range words {
		if slices.Contains(words[i+1:], word) {
			continue
		}
		name, _, _ := strings.Cut(word, "%")
		f, err := findField(fields, name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column[T]{field: f, suffix: delimiter})
	}
	columns[len(columns)-1].suffix = ""
	return columns, nil
}

// printRows prints a table. It begins with a header, unless the request has the named option.
func printRows[T any](r *request, columns []column[T], rows []T, noHeaderOption string) {
	line := func(text func(column[T]) string) {
		for _, c := range columns {
			switch {
			case c.width == 0:
				r.out.WriteString(text(c))
			case c.right:
				r.printf("%*.*s", c.width, c.width, text(c))
			default:
				r.printf("%-*.*s", c.width, c.width, text(c))
			}
			r.out.WriteString(c.suffix)
		}
		r.out.WriteByte('\n')
	}
	if !r.Has(noHeaderOption) {
		line(func(c column[T]) string {
			title, _, _ := strings.Cut(c.names, ",")
			return strings.ToUpper(title)
		})
	}
	for _, row := range rows {
		line(func(c column[T]) string { return c.show(row) })
	}
}

// constant returns a field's function that always gives text.
func constant[T any](text string) func(T) string { return func(T) string { return text } }

// formatDuration writes a duration as [days-]hh:mm:ss.
func formatDuration(d time.Duration) string {
	s := int(d / time.Second)
	text := fmt.Sprintf("%02d:%02d:%02d", s/3600%24, s/60%60, s%60)
	if s >= 24*3600 {
		return fmt.Sprint(s/(24*3600), "-", text)
	}
	return text
}

// formatShortDuration is formatDuration without leading zeros, as sinfo and squeue have it.
func formatShortDuration(d time.Duration) string {
	return strings.TrimPrefix(strings.TrimPrefix(formatDuration(d), "00:"), "0")
}

// formatLimit writes a time limit, or none if there is no limit.
func formatLimit(d time.Duration, write func(time.Duration) string, none string) string {
	if d == 0 {
		return none
	}
	return write(d)
}

var timeLimit = regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,2}):(\d\d):(\d\d)$|^(\d{1,7})$`)

// parseLimit reads minutes, or [days-]hours:minutes:seconds.
func parseLimit(text string) (time.Duration, error) {
	match := timeLimit.FindStringSubmatch(text)
	if match == nil {
		return 0, notSimulated(fmt.Sprintf("the duration %q", text))
	}
	var d time.Duration
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Minute} {
		n, _ := strconv.Atoi(cmp.Or(match[i+1], "0")) // digits, by the pattern
		d += time.Duration(n) * unit
	}
	return d, nil
}

// textIf returns text if the condition holds, and "" otherwise.
func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
