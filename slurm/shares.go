package slurm

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Shares is a weight in fair-share scheduling.
type Shares int

// ParentShares makes an account or user count as its parent does.
const ParentShares Shares = -1

// maxShares is just below the number with which Slurm stores [ParentShares].
const maxShares = 1<<31 - 2

// ParseShares reads a number, or the word parent.
func ParseShares(text string) (Shares, error) {
	if strings.EqualFold(text, "parent") {
		return ParentShares, nil
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n > maxShares {
		return 0, fault.Errorf(fault.Usage, "%q is no number of shares; give 0 to %d, or parent", text, maxShares)
	}
	return Shares(n), nil
}

// String returns the number, or the word parent.
func (s Shares) String() string {
	if s == ParentShares {
		return "parent"
	}
	return strconv.Itoa(int(s))
}

func readShares(r *report.Row) Shares {
	if field := r.Text(); field != "parent" {
		return Shares(r.Count(cmp.Or(field, "0")))
	}
	return ParentShares
}

// A FairShare is the standing of an account, or of a user in it.
type FairShare struct {
	Account, User string
	Shares        Shares
	// NormalizedShares and EffectiveUsage are fractions, from 0 to 1.
	NormalizedShares, EffectiveUsage float64
	// RawUsage is in billing units times seconds, and decays.
	RawUsage int
	// Factor goes into the priority of jobs: 1 is the best. It may be 0 for an account.
	Factor float64
}

// FairShares returns the standing of the account, and then that of its users.
func (c *Client) FairShares(ctx context.Context, account string) ([]FairShare, error) {
	if err := checkNames("account", account); err != nil {
		return nil, err
	}
	account = strings.ToLower(account)
	output, err := c.run(ctx, "sshare", "--all", "--noheader", "--parsable2", "--accounts="+account,
		"--format=Account,User,RawShares,NormShares,EffectvUsage,RawUsage,FairShare")
	if err != nil {
		return nil, err
	}
	shares, err := report.Piped(output, 7, func(r *report.Row) FairShare {
		return FairShare{
			Account:          strings.TrimLeft(r.Text(), " "),
			User:             r.Text(),
			Shares:           readShares(r),
			NormalizedShares: r.Float(),
			EffectiveUsage:   r.Float(),
			RawUsage:         r.Int(),
			Factor:           r.Float(),
		}
	})
	if err != nil {
		return nil, c.unreadable("sshare", err)
	}
	shares = slices.DeleteFunc(shares, func(s FairShare) bool { return s.Account != account })
	if len(shares) == 0 {
		return nil, noAccount(account)
	}
	slices.SortStableFunc(shares, func(a, b FairShare) int { return cmp.Compare(a.User, b.User) })
	return shares, nil
}
