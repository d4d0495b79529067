package command

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
)

type bmcSetPassword struct {
	bmcSet
	To string `required:"" placeholder:"CREDENTIAL" help:"The site's credential that has the new password"`
}

func (*bmcSetPassword) Help() string {
	return `It changes the password of the account that logs in, and proves it by a login. One node goes
first. The result says which password each node has now.

After a failure, run it again: a BMC that has the new password is left as it is. No account gets
more than two wrong passwords in a row within five minutes.`
}

func (*bmcSetPassword) Examples() string {
	return "clusterctl bmc set-password 'exe[1-4]' --to bmc-new"
}

func (c *bmcSetPassword) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := c.targets(ctx, s)
	if err != nil {
		return pending{}, err
	}
	if c.To == "" {
		return pending{}, usagef("--to needs the name of a credential")
	}
	plan, err := t.PlanPassword(ctx, t.site.Gate(), t.nodes, c.To)
	if err == nil {
		err = t.site.ConfirmPassword(ctx, c.To)
	}
	return planned(plan, err, func(results fanout.Results[bmc.PasswordChange]) render.Result {
		needTo := results.Nodes(func(r fanout.Result[bmc.PasswordChange]) bool {
			endpoint, err := t.site.BMCEndpoint(r.Node)
			return r.Value.Has == bmc.NewPassword && err == nil && endpoint.Credential != c.To
		})
		if !needTo.IsEmpty() {
			s.note("to reach %v from now on, name %s in bmc.credential or in their vendor's profile, or give --credential", needTo, c.To)
		}
		return view.PasswordChanges(results)
	})
}
