package slurm_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm"
)

func (s site) account(t *testing.T, name string) slurm.Account {
	t.Helper()
	accounts, err := s.Accounts(t.Context())
	require.NoError(t, err)
	i := slices.IndexFunc(accounts, func(a slurm.Account) bool { return a.Name == name })
	require.GreaterOrEqual(t, i, 0, "no account %s in %v", name, accounts)
	return accounts[i]
}

// twice makes a change, and then finds it in place.
func (s site) twice(t *testing.T, plan func() (*change.Plan[slurm.Effect], error)) {
	t.Helper()
	assert.Equal(t, slurm.Changed, apply[slurm.Effect](t)(plan()))
	sent := len(s.calls.changes())
	assert.Equal(t, slurm.Unchanged, apply[slurm.Effect](t)(plan()))
	assert.Len(t, s.calls.changes(), sent)
}

type accountingPlan = *change.Plan[slurm.Effect]

func testAccounts(t *testing.T, s site) {
	ctx := t.Context()
	gate := change.Gate{}
	s = s.with(slurm.Options{Organization: "campus, north"})
	s.twice(t, func() (accountingPlan, error) {
		return s.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: "Optics", Description: "lenses, and cluster=other"})
	})
	s.twice(t, func() (accountingPlan, error) {
		return s.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: "lasers-1", Parent: "optics", Organization: "annex"})
	})
	s.twice(t, func() (accountingPlan, error) { return s.PlanSetShares(ctx, gate, "optics", 40) })
	s.twice(t, func() (accountingPlan, error) { return s.PlanSetShares(ctx, gate, "lasers-1", slurm.ParentShares) })
	s.twice(t, func() (accountingPlan, error) { return s.PlanAddCoordinators(ctx, gate, "optics", s.admin, "root") })

	assert.Equal(t, []string{s.cluster + "|lasers-1|optics|parent", s.cluster + "|optics|root|40"},
		s.table(t, "association", "where", "Account=optics,lasers-1", "Format=Cluster,Account,ParentName,Fairshare"))
	assert.Equal(t, []string{"campus, north|lenses, and cluster=other|" + s.admin + ",root"},
		s.table(t, "account", "WithCoord", "Name=optics", "Format=Organization,Description,Coordinators"))
	assert.Equal(t, slurm.Account{
		Name:         "lasers-1",
		Parent:       "optics",
		Shares:       slurm.ParentShares,
		Organization: "annex",
		Description:  "lasers-1",
		Coordinators: []string{s.admin, "root"},
	}, s.account(t, "lasers-1"))

	s.sh(t, "sacctmgr", "--immediate", "modify", "account", "where", "Name=optics", "Cluster="+s.cluster, "set",
		"MaxJobs=0", "MaxWall=1-00:00:00", "GrpTRES=cpu=512")
	limits, err := s.Limits(ctx, "optics")
	require.NoError(t, err)
	assert.Equal(t, []slurm.Association{{
		Account: "optics",
		Parent:  "root",
		Shares:  40,
		Group:   slurm.Limits{TRES: "cpu=512"},
		Max:     slurm.Limits{Jobs: new(0), Wall: new(24 * time.Hour)},
		QOS:     []string{"normal"},
	}}, limits)

	apply[slurm.Effect](t)(s.PlanSetShares(ctx, gate, "proj", 7))
	await(t, "the controller has the shares", func() bool {
		shares, err := s.FairShares(ctx, "proj")
		require.NoError(t, err)
		require.Len(t, shares, 2)
		assert.Empty(t, shares[0].User)
		assert.Equal(t, s.admin, shares[1].User)
		assert.Equal(t, slurm.Shares(1), shares[1].Shares)
		assert.InDelta(t, 1.0, shares[1].NormalizedShares, 0)
		return shares[0].Shares == 7
	})

	// Someone else adds the account between the plan and its work.
	plan, err := s.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: "raced"})
	s.sh(t, "sacctmgr", "--immediate", "add", "account", "Name=raced", "Cluster="+s.cluster)
	assert.Equal(t, slurm.Unchanged, apply[slurm.Effect](t)(plan, err))
}

func testForeignDescriptions(t *testing.T, s site) {
	const organization, description = "a|odd|b", "x|odd\nforged|||forged|forged|y"
	s.sh(t, "sacctmgr", "--immediate", "add", "account", "Name=odd", "Cluster="+s.cluster,
		"Organization="+organization, "Description="+description)
	assert.Equal(t, slurm.Account{
		Name:         "odd",
		Parent:       "root",
		Shares:       1,
		Organization: organization,
		Description:  description,
	}, s.account(t, "odd"))
}

func testUsers(t *testing.T, s site) {
	ctx := t.Context()
	gate := change.Gate{}
	s.sh(t, "sacctmgr", "--immediate", "add", "account", "Name=one,two,three", "Cluster="+s.cluster)
	first := s.logins[0]
	second := s.logins[1]
	stored := func(user string) []string {
		return s.table(t, "user", "WithAssoc", "where", "Name="+user, "Cluster="+s.cluster, "Format=Account,DefaultAccount")
	}
	add := func(u slurm.NewUser) {
		t.Helper()
		s.twice(t, func() (accountingPlan, error) { return s.PlanAddUser(ctx, gate, u) })
	}
	s = s.with(slurm.Options{DefaultAccount: "one"})
	add(slurm.NewUser{Name: first})
	assert.Equal(t, []string{"one|one"}, stored(first))
	add(slurm.NewUser{Name: first, Account: "two"})
	assert.Equal(t, []string{"one|one", "two|one"}, stored(first))
	add(slurm.NewUser{Name: first, Account: "three", DefaultAccount: "two"})
	assert.Equal(t, []string{"one|two", "three|two", "two|two"}, stored(first))
	s.twice(t, func() (accountingPlan, error) { return s.PlanSetDefaultAccount(ctx, gate, first, "three") })
	assert.Equal(t, []string{"one|three", "three|three", "two|three"}, stored(first))
	add(slurm.NewUser{Name: second, Account: "one", DefaultAccount: "two"})

	users, err := s.Users(ctx, second)
	require.NoError(t, err)
	assert.Equal(t, []slurm.User{{
		Name:           second,
		DefaultAccount: "two",
		AdminLevel:     "None",
		Associations: []slurm.Association{
			{Account: "one", User: second, Shares: 1}, {Account: "two", User: second, Shares: 1},
		},
	}}, users)
	users, err = s.Users(ctx)
	require.NoError(t, err)
	var names []string
	for _, u := range users {
		names = append(names, u.Name)
	}
	assert.Equal(t, slices.Sorted(slices.Values([]string{first, second, s.admin, "root"})), names)
}

func testRefusedAccounting(t *testing.T, s site) {
	ctx := t.Context()
	gate := change.Gate{}
	refused := func(phrase string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			requireRefusal(t, err, phrase)
		}
	}
	for _, name := range []string{"a,b", "a[1-3]", "a b", "a=b", "-i", "a'b", "a\n", "ä", "*", ""} {
		refused("is no account name")(s.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: name}))
		refused("is no account name")(s.PlanSetShares(ctx, gate, name, 1))
		refused("is no account name")(s.PlanAddCoordinators(ctx, gate, name, s.admin))
		refused("is no account name")(s.PlanSetDefaultAccount(ctx, gate, s.admin, name))
		refused("is no account name")(s.Limits(ctx, name))
		refused("is no account name")(s.FairShares(ctx, name))
		refused("is no user name")(s.PlanAddUser(ctx, gate, slurm.NewUser{Name: name, Account: "proj"}))
		refused("is no user name")(s.PlanAddCoordinators(ctx, gate, "proj", s.admin, name))
		refused("is no user name")(s.PlanSetDefaultAccount(ctx, gate, name, "proj"))
		refused("is no user name")(s.Users(ctx, name))
	}
	refused("is no account name")(s.PlanAddUser(ctx, gate, slurm.NewUser{Name: s.admin, Account: "proj", DefaultAccount: "a,b"}))
	refused("description holds")(s.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: "new", Description: `a "b"`}))
	refused("is a number")(s.PlanAddUser(ctx, gate, slurm.NewUser{Name: "4242", Account: "proj"}))
	refused("slurm.defaultAccount")(s.PlanAddUser(ctx, gate, slurm.NewUser{Name: s.admin}))
	refused("no number of shares")(s.PlanSetShares(ctx, gate, "proj", -2))
	refused("at least one user")(s.PlanAddCoordinators(ctx, gate, "proj"))
	assert.Empty(t, s.calls.commands, "bad names are refused before Slurm is asked")

	refused("knows no user nosuch")(s.PlanAddUser(ctx, gate, slurm.NewUser{Name: "nosuch", Account: "proj"}))
	refused("no account nosuch")(s.PlanAddUser(ctx, gate, slurm.NewUser{Name: s.admin, Account: "nosuch"}))
	refused("no account nosuch")(s.PlanAddUser(ctx, gate, slurm.NewUser{Name: s.admin, Account: "root", DefaultAccount: "nosuch"}))
	refused("no account nosuch")(s.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: "new", Parent: "nosuch"}))
	refused("not under proj")(s.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: "root", Parent: "proj"}))
	refused("no account nosuch")(s.PlanSetShares(ctx, gate, "nosuch", 1))
	refused("no account nosuch")(s.Limits(ctx, "nosuch"))
	refused("no account nosuch")(s.FairShares(ctx, "nosuch"))
	refused("no Slurm user nosuch")(s.PlanAddCoordinators(ctx, gate, "proj", s.admin, "nosuch"))
	refused("no Slurm user nosuch")(s.Users(ctx, "nosuch"))
	refused("not in the account root")(s.PlanSetDefaultAccount(ctx, gate, s.admin, "root"))
	assert.Empty(t, s.calls.changes())
}
