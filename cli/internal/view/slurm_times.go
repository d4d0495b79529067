package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/slurm"
)

// slurmTime formats a time as Slurm's clients do, in local time. The zero time gives an empty text.
func slurmTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02T15:04:05")
}

// slurmDuration formats a duration as Slurm's clients do: [days-]hh:mm:ss.
func slurmDuration(d time.Duration) string {
	if d == slurm.Unlimited {
		return "unlimited"
	}
	const day = 24 * time.Hour
	clock := time.Time{}.Add(d % day).Format(time.TimeOnly)
	if d >= day {
		return strconv.Itoa(int(d/day)) + "-" + clock
	}
	return clock
}

// slurmLimit is slurmDuration for a limit. It is empty if the limit is not set.
func slurmLimit(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return slurmDuration(d)
}

// limitSeconds returns a limit for JSON. It is nil if the limit is not set or unlimited.
func limitSeconds(d time.Duration) *int64 {
	if d == 0 || d == slurm.Unlimited {
		return nil
	}
	return new(int64(d / time.Second))
}
