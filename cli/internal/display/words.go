package display

import (
	"fmt"
	"strings"
	"time"
)

// clock writes 7s, 18m03s or 2h05m.
func clock(d time.Duration) string {
	switch s := int(max(d, 0) / time.Second); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// countdown rounds up, so that it ends on 1s.
func countdown(d time.Duration) string { return clock(d+time.Second-1) + " left" }

// took keeps the tenths of a short time.
func took(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Truncate(time.Second/10).Seconds())
	}
	return clock(d)
}

func byteSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size := float64(n) / 1024
	units := "KMGTPE"
	for ; size >= 1000; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// counted writes "3 failed", and nothing for none.
func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
