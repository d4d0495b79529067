package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmUserCommands struct {
	List    slurmUserList    `cmd:"" help:"List users with their accounts"`
	Add     slurmUserAdd     `cmd:"" help:"Add a user to an account"`
	Default slurmUserDefault `cmd:"" help:"Set a user's default account"`
}

type slurmUserList struct {
	Users []string `arg:"" optional:"" sep:"none" name:"user" help:"Only these users"`
}

func (*slurmUserList) Examples() string { return "clusterctl slurm user list user02" }

func (c *slurmUserList) Read(ctx context.Context, s *session) (render.Result, error) {
	read := func(client *slurm.Client) ([]slurm.User, error) { return client.Users(ctx, c.Users...) }
	return readSlurm(ctx, s, read, view.SlurmUsers)
}

type slurmUserAdd struct {
	User    string   `arg:"" help:"A login that getent passwd knows"`
	Account nonBlank `arg:"" optional:"" help:"The account (default: slurm.defaultAccount)"`
	Default nonBlank `arg:"" optional:"" help:"The user's default account, which gets the user too"`
}

func (*slurmUserAdd) Help() string {
	return "Without DEFAULT, a user whom Slurm knows keeps the default account, and that of a new user is ACCOUNT."
}

func (*slurmUserAdd) Examples() string { return "clusterctl slurm user add user03 climate" }

func (c *slurmUserAdd) Plan(ctx context.Context, s *session) (pending, error) {
	user := slurm.NewUser{Name: c.User, Account: string(c.Account), DefaultAccount: string(c.Default)}
	return changeSlurm(ctx, s, func(client *slurm.Client, g change.Gate) (slurmPlan, error) {
		return client.PlanAddUser(ctx, g, user)
	})
}

type slurmUserDefault struct {
	User    string `arg:"" help:"The user"`
	Account string `arg:"" help:"One of the user's accounts"`
}

func (*slurmUserDefault) Examples() string { return "clusterctl slurm user default user02 proj" }

func (c *slurmUserDefault) Plan(ctx context.Context, s *session) (pending, error) {
	return changeSlurm(ctx, s, func(client *slurm.Client, g change.Gate) (slurmPlan, error) {
		return client.PlanSetDefaultAccount(ctx, g, c.User, c.Account)
	})
}
