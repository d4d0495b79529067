package slurm

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A RateLimit is the quota of requests that each account has, except root and
// SlurmUser. The clients of an account that has used it up sleep. It is zero
// without rl_enable.
type RateLimit struct {
	// Bucket is how many requests an account may make at once.
	Bucket int
	// Refill is how many requests it gains in each Period.
	Refill int
	Period time.Duration
}

// Enabled reports whether the controller limits requests.
func (r RateLimit) Enabled() bool { return r != RateLimit{} }

// readRateLimit reads the items of SlurmctldParameters. The defaults are Slurm's own.
func readRateLimit(parameters []string) RateLimit {
	if !slices.Contains(parameters, "rl_enable") {
		return RateLimit{}
	}
	return RateLimit{
		Bucket: positiveParameter(parameters, "rl_bucket_size", 30),
		Refill: positiveParameter(parameters, "rl_refill_rate", 2),
		Period: time.Duration(positiveParameter(parameters, "rl_refill_period", 1)) * time.Second,
	}
}

// positiveParameter returns the number of the item key=number, or fallback if there is no positive one.
func positiveParameter(parameters []string, key string, fallback int) int {
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		if name != key {
			continue
		}
		if n, err := strconv.Atoi(value); err == nil && n > 0 {
			return n
		}
	}
	return fallback
}

// OwnRateLimit returns the limit that holds for the client's account. Root and SlurmUser have none.
func (c *Client) OwnRateLimit(ctx context.Context, config Config) RateLimit {
	if !config.RateLimit.Enabled() {
		return RateLimit{}
	}
	account, _ := c.unixAccount(ctx) // an account that cannot be identified counts as limited
	if account.isPrivileged(config) {
		return RateLimit{}
	}
	return config.RateLimit
}
