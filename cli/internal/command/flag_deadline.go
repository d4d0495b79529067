package command

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// A deadline is the type of a flag that takes a time to come, or none.
type deadline struct {
	given bool
	// at is zero for none.
	at time.Time
}

func parseDeadline(text string) (deadline, error) {
	if strings.EqualFold(text, "none") {
		return deadline{given: true}, nil
	}
	at, ok := parseTimeToCome(text, time.Now())
	if !ok {
		return deadline{}, fmt.Errorf("%q is no time such as 06:00, 6pm, 'fri 17:00', "+
			"'tomorrow 06:00' or '2026-03-01 08:00', and no duration such as 90m", text)
	}
	return deadline{given: true, at: at}, nil
}

// parseTimeToCome reads a time in the zone of now, and reports whether it could. A time of day or a
// weekday stands for the next one. A day with no time of day stands for its start.
func parseTimeToCome(text string, now time.Time) (time.Time, bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if wait, ok := parseTimeFromNow(text); ok {
		return now.Add(wait), true
	}
	if at, ok := parseTime(strings.ToUpper(text), now.Location()); ok {
		return at, true
	}
	if clock, ok := parseTimeOfDay(text); ok {
		return clock.next(now, 0, 1), true
	}

	day, rest, hasClock := strings.Cut(text, " ")
	clock, ok := parseTimeOfDay(strings.TrimPrefix(rest, "at "))
	if hasClock && !ok {
		return time.Time{}, false
	}
	if date, ok := parseTime(day, now.Location()); ok && len(day) == len(time.DateOnly) {
		return clock.on(date, 0), true
	}
	switch day {
	case "today":
		return clock.on(now, 0), hasClock
	case "tomorrow":
		return clock.on(now, 1), true
	}
	const week = 7
	for ahead := range week {
		name := strings.ToLower(((now.Weekday() + time.Weekday(ahead)) % week).String())
		if len(day) >= len("mon") && strings.HasPrefix(name, day) {
			return clock.next(now, ahead, week), true
		}
	}
	return time.Time{}, false
}

// longUnits shortens the units that Slurm and people spell out.
var longUnits = strings.NewReplacer(
	"seconds", "s", "second", "s", "minutes", "m", "minute", "m", "min", "m",
	"hours", "h", "hour", "h", "days", "d", "day", "d", "weeks", "w", "week", "w", " ", "",
)

// parseTimeFromNow reads 90m, +90m, "in 90 minutes", and Slurm's now+90minutes.
func parseTimeFromNow(text string) (time.Duration, bool) {
	text = strings.TrimPrefix(text, "in ")
	text = strings.TrimPrefix(text, "now")
	text = strings.TrimPrefix(longUnits.Replace(text), "+")
	wait, err := cluster.ParseDuration(text)
	return wait, err == nil && wait > 0
}

// A timeOfDay is what a clock shows. Hour 24 is the end of the day.
type timeOfDay struct {
	hour, minute, second int
}

var timeOfDayPattern = regexp.MustCompile(`^(\d{1,2})(?::([0-5]\d)(?::([0-5]\d))?)? ?([ap]m)?$`)

// parseTimeOfDay reads 6:00, 18:00:30, 6pm, "6:30 am", noon and midnight. It refuses a bare number,
// which could be an hour or a duration.
func parseTimeOfDay(text string) (timeOfDay, bool) {
	switch text {
	case "noon":
		return timeOfDay{hour: 12}, true
	case "midnight", "24:00":
		return timeOfDay{hour: 24}, true
	}
	match := timeOfDayPattern.FindStringSubmatch(text)
	if match == nil {
		return timeOfDay{}, false
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // zero for a part that is left out
		return n
	}
	clock := timeOfDay{hour: number(match[1]), minute: number(match[2]), second: number(match[3])}
	half := match[4]
	if half == "" {
		return clock, match[2] != "" && clock.hour < 24
	}
	isValid := clock.hour >= 1 && clock.hour <= 12
	clock.hour %= 12
	if half == "pm" {
		clock.hour += 12
	}
	return clock, isValid
}

// on returns the time of day some days after a date. It goes by the calendar, since a day on which
// the clocks change does not have 24 hours.
func (c timeOfDay) on(date time.Time, daysLater int) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day()+daysLater, c.hour, c.minute, c.second, 0, date.Location())
}

// next is on, but moves a time that has passed by a number of days.
func (c timeOfDay) next(now time.Time, daysLater, daysIfPassed int) time.Time {
	if at := c.on(now, daysLater); at.After(now) {
		return at
	}
	return c.on(now, daysLater+daysIfPassed)
}
