package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmAccountCommands struct {
	List        slurmAccountList        `cmd:"" help:"List the cluster's accounts"`
	Add         slurmAccountAdd         `cmd:"" help:"Add an account"`
	Coordinator slurmAccountCoordinator `cmd:"" help:"Let users manage an account"`
	Limits      slurmAccountLimits      `cmd:"" help:"Show the limits of an account and its users"`
	Shares      slurmAccountShares      `cmd:"" help:"Show an account's fair share, or set its shares"`
}

type slurmAccountList struct{}

func (*slurmAccountList) Examples() string { return "clusterctl slurm account list" }

func (*slurmAccountList) Read(ctx context.Context, s *session) (render.Result, error) {
	read := func(client *slurm.Client) ([]slurm.Account, error) { return client.Accounts(ctx) }
	return readSlurm(ctx, s, read, view.SlurmAccounts)
}

type slurmAccountAdd struct {
	Name         string   `arg:"" help:"Letters, digits and ._@-"`
	Parent       nonBlank `placeholder:"ACCOUNT" help:"The account above it (default: root)"`
	Organization string   `placeholder:"TEXT" help:"Whom it belongs to (default: slurm.organization)"`
	Description  string   `placeholder:"TEXT" help:"What it is for"`
}

func (*slurmAccountAdd) Help() string {
	return "The account is added to this cluster only. Slurm stores its name and texts in lower case."
}

func (*slurmAccountAdd) Examples() string {
	return "clusterctl slurm account add optics --description 'laser physics'"
}

func (c *slurmAccountAdd) Plan(ctx context.Context, s *session) (pending, error) {
	account := slurm.NewAccount{
		Name:         c.Name,
		Parent:       string(c.Parent),
		Organization: c.Organization,
		Description:  c.Description,
	}
	return changeSlurm(ctx, s, func(client *slurm.Client, g change.Gate) (slurmPlan, error) {
		return client.PlanAddAccount(ctx, g, account)
	})
}

type slurmAccountCoordinator struct {
	Account string   `arg:"" help:"The account"`
	Users   []string `arg:"" sep:"none" name:"user" help:"Users that Slurm knows"`
}

func (*slurmAccountCoordinator) Help() string {
	return "Slurm keeps coordinators for the whole accounting database, and not for each cluster."
}

func (*slurmAccountCoordinator) Examples() string {
	return "clusterctl slurm account coordinator climate user01"
}

func (c *slurmAccountCoordinator) Plan(ctx context.Context, s *session) (pending, error) {
	return changeSlurm(ctx, s, func(client *slurm.Client, g change.Gate) (slurmPlan, error) {
		return client.PlanAddCoordinators(ctx, g, c.Account, c.Users...)
	})
}

type slurmAccountLimits struct {
	Account string `arg:"" help:"The account"`
}

func (*slurmAccountLimits) Examples() string { return "clusterctl slurm account limits genomics" }

func (c *slurmAccountLimits) Read(ctx context.Context, s *session) (render.Result, error) {
	read := func(client *slurm.Client) ([]slurm.Association, error) { return client.Limits(ctx, c.Account) }
	return readSlurm(ctx, s, read, view.SlurmAssociations)
}

type slurmAccountShares struct {
	Account string  `arg:"" help:"The account"`
	Shares  *string `arg:"" optional:"" name:"n" help:"Its new shares: a number, or parent"`
}

func (*slurmAccountShares) Examples() string {
	return `clusterctl slurm account shares climate
clusterctl slurm account shares climate 60`
}

func (c *slurmAccountShares) Plan(ctx context.Context, s *session) (pending, error) {
	if c.Shares == nil {
		// Without a number the command only reads.
		read := func(client *slurm.Client) ([]slurm.FairShare, error) { return client.FairShares(ctx, c.Account) }
		result, err := readSlurm(ctx, s, read, view.SlurmFairShares)
		return pending{read: &result}, err
	}
	shares, err := slurm.ParseShares(*c.Shares)
	if err != nil {
		return pending{}, err
	}
	return changeSlurm(ctx, s, func(client *slurm.Client, g change.Gate) (slurmPlan, error) {
		return client.PlanSetShares(ctx, g, c.Account, shares)
	})
}
