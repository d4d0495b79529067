package display

import (
	"fmt"
	"strings"
	"time"
)

// clock formats a duration as 7s, 18m03s or 2h05m.
func clock(d time.Duration) string {
	seconds := int(max(d, 0) / time.Second)
	minutes := seconds / 60
	hours := minutes / 60
	switch {
	case hours > 0:
		return fmt.Sprintf("%dh%02dm", hours, minutes%60)
	case minutes > 0:
		return fmt.Sprintf("%dm%02ds", minutes, seconds%60)
	}
	return fmt.Sprintf("%ds", seconds)
}

// clockRoundedUp is clock for a time that runs out, which ends on 1s and not on 0s.
func clockRoundedUp(d time.Duration) string { return clock(d + time.Second - 1) }

// countdown formats a duration as "7s left".
func countdown(d time.Duration) string { return clockRoundedUp(d) + " left" }

// took formats how long something took. It is clock with tenths for a short time.
func took(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Truncate(time.Second/10).Seconds())
	}
	return clock(d)
}

// byteSize formats a size as 512 B or 1.5 MiB.
func byteSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	const prefixes = "KMGTPE"
	size := float64(n) / 1024
	prefix := 0
	for size >= 1000 {
		size /= 1024
		prefix++
	}
	return fmt.Sprintf("%.1f %ciB", size, prefixes[prefix])
}

// counted returns a text such as "3 failed", or nothing if n is zero.
func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
