package view

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// unlessZero formats a value whose zero means that it is not known. Zero gives an empty text.
func unlessZero[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

// ifSet formats an optional value. Nil gives an empty text.
func ifSet[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

// yesOrNo formats a condition.
func yesOrNo(condition bool) string {
	if condition {
		return "yes"
	}
	return "no"
}

// textIf returns text if the condition holds, and otherwise an empty text.
func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// commas joins items with commas and no spaces.
func commas(items []string) string { return strings.Join(items, ",") }

// decimal formats a number with as many digits as it needs, and no exponent.
func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// localTime formats a time in the operator's time zone.
func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// age formats the time that has passed since then, in its two greatest units.
// The zero time gives an empty text.
func age(then time.Time) string {
	if then.IsZero() {
		return ""
	}
	minutes := int(max(time.Since(then), 0) / time.Minute)
	hours := minutes / 60
	days := hours / 24
	switch {
	case days > 0:
		return fmt.Sprintf("%dd%dh", days, hours%24)
	case hours > 0:
		return fmt.Sprintf("%dh%dm", hours, minutes%60)
	}
	return fmt.Sprintf("%dm", minutes)
}

// uptimeText formats an uptime as 3d4h, or below a day as 4h5m6s.
func uptimeText(d time.Duration) string {
	if hours := int(d.Hours()); hours >= 24 {
		return fmt.Sprintf("%dd%dh", hours/24, hours%24)
	}
	return d.Truncate(time.Second).String()
}
