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

func readRateLimit(parameters []string) RateLimit {
	if !slices.Contains(parameters, "rl_enable") {
		return RateLimit{}
	}
	number := func(key string, unset int) int {
		for _, parameter := range parameters {
			name, value, _ := strings.Cut(parameter, "=")
			if n, err := strconv.Atoi(value); name == key && err == nil && n > 0 {
				return n
			}
		}
		return unset
	}
	return RateLimit{
		Bucket: number("rl_bucket_size", 30),
		Refill: number("rl_refill_rate", 2),
		Period: time.Duration(number("rl_refill_period", 1)) * time.Second,
	}
}

// OwnRateLimit returns the limit that holds for the client's account. Root and SlurmUser have none.
func (c *Client) OwnRateLimit(ctx context.Context, config Config) RateLimit {
	if !config.RateLimit.Enabled() {
		return RateLimit{}
	}
	account, _ := c.unixAccount(ctx) // one that is not known is taken to be limited
	if account.id == "0" || account.name == config.SlurmUser {
		return RateLimit{}
	}
	return config.RateLimit
}
