package view

import (
	"fmt"
	"strings"
	"time"
)

// unlessZero is the cell of a value whose zero means that it is not known.
func unlessZero[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

func commas(items []string) string { return strings.Join(items, ",") }

// reasonAge gives the two greatest units.
func reasonAge(since time.Time) string {
	switch minutes := int(max(time.Since(since), 0) / time.Minute); {
	case since.IsZero():
		return ""
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes < 24*60:
		return fmt.Sprintf("%dh%dm", minutes/60, minutes%60)
	default:
		return fmt.Sprintf("%dd%dh", minutes/(24*60), minutes/60%24)
	}
}

func ifSet[T any](value *T, write func(T) string) string {
	if value == nil {
		return ""
	}
	return write(*value)
}

func uptimeText(d time.Duration) string {
	if hours := int(d.Hours()); hours >= 24 {
		return fmt.Sprintf("%dd%dh", hours/24, hours%24)
	}
	return d.Truncate(time.Second).String()
}
