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
	switch field := r.Text(); field {
	case "parent":
		return ParentShares
	case "":
		return 0
	default:
		return Shares(r.Count(field))
	}
}

// A FairShare says how much of its share an account, or a user in the account, has used.
type FairShare struct {
	Account string
	// User is empty for the account itself.
	User   string
	Shares Shares
	// NormalizedShares and EffectiveUsage are fractions, from 0 to 1.
	NormalizedShares float64
	EffectiveUsage   float64
	// RawUsage is in billing units times seconds, and decays.
	RawUsage int
	// Factor goes into the priority of jobs: 1 is the best. It may be 0 for an account.
	Factor float64
}

// fairShareFields are the fields of sshare, in the order in which readFairShare takes them.
var fairShareFields = []string{"Account", "User", "RawShares", "NormShares", "EffectvUsage", "RawUsage", "FairShare"}

func readFairShare(r *report.Row) FairShare {
	return FairShare{
		Account:          strings.TrimLeft(r.Text(), " "), // sshare indents by depth
		User:             r.Text(),
		Shares:           readShares(r),
		NormalizedShares: r.Float(),
		EffectiveUsage:   r.Float(),
		RawUsage:         r.Int(),
		Factor:           r.Float(),
	}
}

// FairShares returns the fair share of the account, and then those of its users.
func (c *Client) FairShares(ctx context.Context, account string) ([]FairShare, error) {
	if err := checkNames("account", account); err != nil {
		return nil, err
	}
	account = strings.ToLower(account)
	format := "--format=" + strings.Join(fairShareFields, ",")
	output, err := c.run(ctx, "sshare", "--all", "--noheader", "--parsable2", "--accounts="+account, format)
	if err != nil {
		return nil, err
	}
	shares, err := report.Piped(output, len(fairShareFields), readFairShare)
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
