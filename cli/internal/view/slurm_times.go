package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/slurm"
)

// slurmTime is in local time, as Slurm's clients have it.
func slurmTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02T15:04:05")
}

// slurmDuration is [days-]hh:mm:ss, as Slurm's clients have it.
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

func slurmLimit(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return slurmDuration(d)
}

// limitSeconds is nil for a limit that is not set or unlimited.
func limitSeconds(d time.Duration) *int64 {
	if d == 0 || d == slurm.Unlimited {
		return nil
	}
	return new(int64(d / time.Second))
}
