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

// timeout is a flag that takes a duration or none. Zero is not given.
type timeout time.Duration

// These refuse their zero value, which therefore says that the flag was not given.
type (
	count    int
	period   time.Duration
	nonBlank string
)

// A moment is a flag that takes a time, or how long ago that was.
type moment time.Time

// decoder adapts a parser of text to a type of flag.
func decoder[T any](parse func(string) (T, error)) kong.Option {
	return kong.TypeMapper(reflect.TypeFor[T](), kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("a")
		if err != nil {
			return err
		}
		value, err := parse(token.String())
		target.Set(reflect.ValueOf(value))
		return err
	}))
}

// mappers replace Kong's own, to which 010 is 8, 2d is no duration, and text is
// something to pass through JSON, which loses bytes that are not UTF-8.
func mappers() []kong.Option {
	return []kong.Option{
		decoder(func(text string) (string, error) { return text, nil }),
		decoder(cluster.ParseDuration),
		decoder(atLeast[int](0)),
		decoder(atLeast[count](1)),
		decoder(parseMoment),
		decoder(func(text string) (nonBlank, error) {
			if strings.TrimSpace(text) == "" {
				return "", errors.New("is empty; was it an unset variable?")
			}
			return nonBlank(text), nil
		}),
		decoder(func(text string) (period, error) {
			d, err := cluster.ParseDuration(text)
			if err == nil && d == 0 {
				err = errors.New("must be more than 0")
			}
			return period(d), err
		}),
		decoder(func(text string) (timeout, error) {
			if strings.EqualFold(text, "none") {
				return timeout(cluster.NoTimeout), nil
			}
			d, err := cluster.ParseDuration(text)
			if err == nil && d == 0 {
				err = errors.New("must be more than 0; write none for no limit")
			}
			return timeout(d), err
		}),
	}
}

func atLeast[N ~int](least int64) func(string) (N, error) {
	return func(text string) (N, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < least {
			return 0, fmt.Errorf("%q is not a whole number of at least %d", text, least)
		}
		return N(n), nil
	}
}

func parseMoment(text string) (moment, error) {
	if ago, err := cluster.ParseDuration(text); err == nil {
		return moment(time.Now().Add(-ago)), nil
	} else if t, ok := parseTime(text, time.Local); ok {
		return moment(t), nil
	}
	return moment{}, fmt.Errorf("%q is neither a duration such as 2h or 7d nor a time such as 2026-03-01 or 2026-03-01T08:00:00Z", text)
}

// parseTime reads a date, with a time of day or without, in the zone unless it has its own.
func parseTime(text string, zone *time.Location) (_ time.Time, ok bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil && !t.IsZero() {
			return t, true
		}
	}
	return time.Time{}, false
}
