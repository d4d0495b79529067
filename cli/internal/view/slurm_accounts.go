package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/slurm"
)

// ownShares returns shares for JSON. It is nil for an account or user that counts as its parent does.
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

func newSlurmAccount(a slurm.Account) SlurmAccount {
	return SlurmAccount{
		Name:         a.Name,
		Parent:       a.Parent,
		Shares:       ownShares(a.Shares),
		Organization: a.Organization,
		Description:  a.Description,
		Coordinators: a.Coordinators,
	}
}

func accountCells(a slurm.Account, row *render.Row) {
	row.Cell("ACCOUNT", a.Name)
	row.Cell("PARENT", a.Parent)
	row.Cell("SHARES", a.Shares.String())
	row.Cell("COORDINATORS?", commas(a.Coordinators))
	row.Cell("ORGANIZATION", a.Organization)
	row.Cell("DESCRIPTION", a.Description)
}

// SlurmAccounts is the result of slurm account list.
func SlurmAccounts(accounts []slurm.Account) render.Result {
	return lazyList(accounts, newSlurmAccount, accountCells)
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

// SlurmLimits is the JSON of limits. A limit that is not set is null or empty.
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

func newSlurmAssociation(a slurm.Association) SlurmAssociation {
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
}

func associationCells(a slurm.Association, row *render.Row) {
	row.Cell("ACCOUNT", a.Account)
	row.Cell("USER", a.User)
	row.Cell("PARTITION?", a.Partition)
	row.Cell("SHARES", a.Shares.String())
	row.Cell("GRP-JOBS?", ifSet(a.Group.Jobs, strconv.Itoa))
	row.Cell("GRP-SUBMIT?", ifSet(a.Group.SubmittedJobs, strconv.Itoa))
	row.Cell("GRP-WALL?", ifSet(a.Group.Wall, slurmDuration))
	row.Cell("GRP-TRES?", a.Group.TRES)
	row.Cell("MAX-JOBS", ifSet(a.Max.Jobs, strconv.Itoa))
	row.Cell("MAX-SUBMIT?", ifSet(a.Max.SubmittedJobs, strconv.Itoa))
	row.Cell("MAX-WALL", ifSet(a.Max.Wall, slurmDuration))
	row.Cell("MAX-TRES?", a.Max.TRES)
	row.Cell("QOS", commas(a.QOS))
	row.Cell("DEFAULT-QOS?", a.DefaultQOS)
}

// SlurmAssociations is the result of slurm account limits.
func SlurmAssociations(associations []slurm.Association) render.Result {
	return lazyList(associations, newSlurmAssociation, associationCells)
}

// SlurmFairShare is the JSON of the shares and the usage of an account, or of a user in it.
type SlurmFairShare struct {
	Account          string  `json:"account"`
	User             string  `json:"user"`
	Shares           *int    `json:"shares"` // null for parent
	NormalizedShares float64 `json:"normalizedShares"`
	RawUsage         int     `json:"rawUsage"`
	EffectiveUsage   float64 `json:"effectiveUsage"`
	Factor           float64 `json:"factor"`
}

func newSlurmFairShare(s slurm.FairShare) SlurmFairShare {
	return SlurmFairShare{
		Account:          s.Account,
		User:             s.User,
		Shares:           ownShares(s.Shares),
		NormalizedShares: s.NormalizedShares,
		RawUsage:         s.RawUsage,
		EffectiveUsage:   s.EffectiveUsage,
		Factor:           s.Factor,
	}
}

func fairShareCells(s slurm.FairShare, row *render.Row) {
	fraction := func(f float64) string { return strconv.FormatFloat(f, 'f', 6, 64) }
	row.Cell("ACCOUNT", s.Account)
	row.Cell("USER", s.User)
	row.Cell("SHARES", s.Shares.String())
	row.Cell("NORMALIZED", fraction(s.NormalizedShares))
	row.Cell("+RAW-USAGE", strconv.Itoa(s.RawUsage))
	row.Cell("USAGE", fraction(s.EffectiveUsage))
	row.Cell("FACTOR", fraction(s.Factor))
}

// SlurmFairShares is the result of slurm account shares.
func SlurmFairShares(shares []slurm.FairShare) render.Result {
	return lazyList(shares, newSlurmFairShare, fairShareCells)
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
