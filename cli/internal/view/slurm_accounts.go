package view

import (
	"slices"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/slurm"
)

// ownShares is nil for what counts as its parent does.
func ownShares(s slurm.Shares) *int {
	if s == slurm.ParentShares {
		return nil
	}
	return new(int(s))
}

// SlurmAccount is the JSON of an account.
type SlurmAccount struct {
	Name         string   `json:"name"`
	Parent       string   `json:"parent"`
	Shares       *int     `json:"shares"` // null for parent
	Organization string   `json:"organization"`
	Description  string   `json:"description"`
	Coordinators []string `json:"coordinators"`
}

// SlurmAccounts is the result of slurm account list.
func SlurmAccounts(accounts []slurm.Account) render.Result {
	return slurmList(accounts, func(a slurm.Account) SlurmAccount {
		return SlurmAccount{
			Name:         a.Name,
			Parent:       a.Parent,
			Shares:       ownShares(a.Shares),
			Organization: a.Organization,
			Description:  a.Description,
			Coordinators: a.Coordinators,
		}
	}, func(a slurm.Account) []string {
		return []string{a.Name, a.Parent, a.Shares.String(), commas(a.Coordinators), a.Organization, a.Description}
	}, "ACCOUNT", "PARENT", "SHARES", "COORDINATORS?", "ORGANIZATION", "DESCRIPTION")
}

// SlurmAssociation is the JSON of the limits of an account, or of a user in it.
type SlurmAssociation struct {
	Account    string      `json:"account"`
	User       string      `json:"user"`
	Partition  string      `json:"partition"`
	Shares     *int        `json:"shares"` // null for parent
	Group      SlurmLimits `json:"group"`
	Max        SlurmLimits `json:"max"`
	QOS        []string    `json:"qos"`
	DefaultQOS string      `json:"defaultQos"`
}

// SlurmLimits is the JSON of limits. One that is not set is null or empty.
type SlurmLimits struct {
	Jobs          *int   `json:"jobs"`
	SubmittedJobs *int   `json:"submittedJobs"`
	WallSeconds   *int64 `json:"wallSeconds"`
	TRES          string `json:"tres"`
}

func newSlurmLimits(l slurm.Limits) SlurmLimits {
	row := SlurmLimits{Jobs: l.Jobs, SubmittedJobs: l.SubmittedJobs, TRES: l.TRES}
	if l.Wall != nil && *l.Wall != slurm.Unlimited {
		row.WallSeconds = new(int64(*l.Wall / time.Second))
	}
	return row
}

func limitCells(l slurm.Limits) []string {
	return []string{ifSet(l.Jobs, strconv.Itoa), ifSet(l.SubmittedJobs, strconv.Itoa), ifSet(l.Wall, slurmDuration), l.TRES}
}

// SlurmAssociations is the result of slurm account limits.
func SlurmAssociations(associations []slurm.Association) render.Result {
	return slurmList(associations, func(a slurm.Association) SlurmAssociation {
		return SlurmAssociation{
			Account:    a.Account,
			User:       a.User,
			Partition:  a.Partition,
			Shares:     ownShares(a.Shares),
			Group:      newSlurmLimits(a.Group),
			Max:        newSlurmLimits(a.Max),
			QOS:        a.QOS,
			DefaultQOS: a.DefaultQOS,
		}
	}, func(a slurm.Association) []string {
		return slices.Concat([]string{a.Account, a.User, a.Partition, a.Shares.String()}, limitCells(a.Group), limitCells(a.Max), []string{commas(a.QOS), a.DefaultQOS})
	}, "ACCOUNT", "USER", "PARTITION?", "SHARES", "GRP-JOBS?", "GRP-SUBMIT?", "GRP-WALL?", "GRP-TRES?",
		"MAX-JOBS", "MAX-SUBMIT?", "MAX-WALL", "MAX-TRES?", "QOS", "DEFAULT-QOS?")
}

// SlurmFairShare is the JSON of the standing of an account, or of a user in it.
type SlurmFairShare struct {
	Account          string  `json:"account"`
	User             string  `json:"user"`
	Shares           *int    `json:"shares"` // null for parent
	NormalizedShares float64 `json:"normalizedShares"`
	RawUsage         int     `json:"rawUsage"`
	EffectiveUsage   float64 `json:"effectiveUsage"`
	Factor           float64 `json:"factor"`
}

// SlurmFairShares is the result of slurm account shares.
func SlurmFairShares(shares []slurm.FairShare) render.Result {
	fraction := func(f float64) string { return strconv.FormatFloat(f, 'f', 6, 64) }
	return slurmList(shares, func(s slurm.FairShare) SlurmFairShare {
		return SlurmFairShare{
			Account:          s.Account,
			User:             s.User,
			Shares:           ownShares(s.Shares),
			NormalizedShares: s.NormalizedShares,
			RawUsage:         s.RawUsage,
			EffectiveUsage:   s.EffectiveUsage,
			Factor:           s.Factor,
		}
	}, func(s slurm.FairShare) []string {
		return []string{s.Account, s.User, s.Shares.String(), fraction(s.NormalizedShares), strconv.Itoa(s.RawUsage), fraction(s.EffectiveUsage), fraction(s.Factor)}
	}, "ACCOUNT", "USER", "SHARES", "NORMALIZED", "+RAW-USAGE", "USAGE", "FACTOR")
}

// SlurmUser is the JSON of a user's place in one account.
type SlurmUser struct {
	User           string `json:"user"`
	Account        string `json:"account"`
	Partition      string `json:"partition"`
	Shares         *int   `json:"shares"` // null for parent
	DefaultAccount string `json:"defaultAccount"`
	AdminLevel     string `json:"adminLevel"`
}

// SlurmUsers is the result of slurm user list: a row for each association.
func SlurmUsers(users []slurm.User) render.Result {
	rows := []SlurmUser{}
	table := render.NewTable("USER", "ACCOUNT", "PARTITION?", "SHARES", "DEFAULT", "ADMIN")
	for _, u := range users {
		for _, a := range u.Associations {
			rows = append(rows, SlurmUser{
				User:           u.Name,
				Account:        a.Account,
				Partition:      a.Partition,
				Shares:         ownShares(a.Shares),
				DefaultAccount: u.DefaultAccount,
				AdminLevel:     u.AdminLevel,
			})
			table.Add(u.Name, a.Account, a.Partition, a.Shares.String(), u.DefaultAccount, u.AdminLevel)
		}
	}
	return render.Result{Value: rows, Table: table}
}
