package command

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// These are types of flag. Each refuses its zero value, which therefore says that the
// flag was not given.
type (
	// A count is a whole number of at least 1.
	count int
	// A period is a duration of more than 0.
	period time.Duration
	// A timeout is a period, or none.
	timeout time.Duration
	// A moment is a time, or how long ago that was.
	moment time.Time
	// A nonBlank is a text with more than white space.
	nonBlank string
)

// mappers returns the parsers for all types of flag. Some replace Kong's own, to which
// 010 is 8, 2d is no duration, and text is something to pass through JSON, which loses
// bytes that are not UTF-8.
func mappers() []kong.Option {
	return []kong.Option{
		mapper(func(text string) (string, error) { return text, nil }),
		mapper(cluster.ParseDuration),
		mapper(atLeast[int](0)),
		mapper(atLeast[count](1)),
		mapper(parsePeriod),
		mapper(parseTimeout),
		mapper(parseMoment),
		mapper(parseDeadline),
		mapper(parseNonBlank),
		mapper(parseNote),
	}
}

// mapper has Kong use parse for all flags and arguments of type T.
func mapper[T any](parse func(string) (T, error)) kong.Option {
	decode := func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("a")
		if err != nil {
			return err
		}
		value, err := parse(token.String())
		target.Set(reflect.ValueOf(value))
		return err
	}
	return kong.TypeMapper(reflect.TypeFor[T](), kong.MapperFunc(decode))
}

// atLeast returns a parser of decimal numbers.
func atLeast[N ~int](least int64) func(string) (N, error) {
	return func(text string) (N, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < least {
			return 0, fmt.Errorf("%q is not a whole number of at least %d", text, least)
		}
		return N(n), nil
	}
}

func parseNonBlank(text string) (nonBlank, error) {
	if isBlank(text) {
		return "", errors.New("is empty; was it an unset variable?")
	}
	return nonBlank(text), nil
}

func parsePeriod(text string) (period, error) {
	duration, err := cluster.ParseDuration(text)
	if err == nil && duration == 0 {
		return 0, errors.New("must be more than 0")
	}
	return period(duration), err
}

func parseTimeout(text string) (timeout, error) {
	if strings.EqualFold(text, "none") {
		return timeout(cluster.NoTimeout), nil
	}
	duration, err := cluster.ParseDuration(text)
	if err == nil && duration == 0 {
		return 0, errors.New("must be more than 0; write none for no limit")
	}
	return timeout(duration), err
}

func parseMoment(text string) (moment, error) {
	if ago, err := cluster.ParseDuration(text); err == nil {
		return moment(time.Now().Add(-ago)), nil
	}
	if t, ok := parseTime(text, time.Local); ok {
		return moment(t), nil
	}
	return moment{}, fmt.Errorf("%q is neither a duration such as 2h or 7d "+
		"nor a time such as 2026-03-01 or 2026-03-01T08:00:00Z", text)
}

var timeLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04Z07:00",
	"2006-01-02T15:04:05",
	"2006-01-02T15:04",
	time.DateOnly,
}

// parseTime reads a date, with a time of day or without, and reports whether it could.
// The zone applies unless the text has its own.
func parseTime(text string, zone *time.Location) (time.Time, bool) {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range timeLayouts {
		t, err := time.ParseInLocation(layout, text, zone)
		if err == nil && !t.IsZero() {
			return t, true
		}
	}
	return time.Time{}, false
}
