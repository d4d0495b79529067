package bmc

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// A PasswordState says which password a BMC has.
type PasswordState string

// The states. The first four are known from logins.
const (
	NewPassword PasswordState = "new"
	OldPassword PasswordState = "old"
	// ShortPassword is the first 16 bytes of the new one, which is all that some BMCs keep over IPMI.
	ShortPassword   PasswordState = "cut short"
	NeitherPassword PasswordState = "neither"
	// UntouchedPassword is whatever the BMC had before, since nothing was sent to it.
	UntouchedPassword PasswordState = "untouched"
	// UnknownPassword is the state after a change was sent, and no login has settled the question.
	UnknownPassword PasswordState = "unknown"
)

// A PasswordChange is what became of the password of a node's BMC. It is set with an error too.
type PasswordChange struct {
	Has PasswordState
	// Credential names the credential with which a login has worked, if one has.
	Credential string
	// Changed is false for a BMC that had the new password already.
	Changed bool
	// Protocol is empty unless a login has worked.
	Protocol Protocol
	// SharedWith is the node under whose name a shared BMC was changed, if that is another node.
	SharedWith string
}

// PlanPassword plans to give the account in use the password of the credential named to.
//
// One BMC goes first, and the others follow only once a login has proved its new password. A BMC
// that has the new password already is left as it is, so the plan can be made and applied again
// after a failure. A BMC that serves several nodes is changed once.
//
// No account gets a third wrong password within five minutes, unless a login has worked in
// between. With [Options.RefusalFile] that holds across processes.
func (c *Client) PlanPassword(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	to string,
) (*change.Plan[fanout.Results[PasswordChange]], error) {
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[fanout.Results[PasswordChange]], error) {
		return c.locateAll(nodes).preparePassword(ctx, g, to)
	}
	return change.Prepare(ctx, g, change.Request{Verb: "change the BMC password of", Nodes: nodes}, prepare)
}

// preparePassword makes the checks that need no BMC, and returns the work.
func (f *fleet) preparePassword(ctx context.Context, g change.Gate, to string) (change.Work[fanout.Results[PasswordChange]], error) {
	var work change.Work[fanout.Results[PasswordChange]]
	if err := f.checkUsable(); err != nil {
		return work, err
	}
	neighbours := f.unnamedNeighbours(g.Known)
	if err := refuseProtected(ctx, g, neighbours); err != nil {
		return work, err
	}
	if err := f.client.refusals.reload(); err != nil {
		return work, err
	}
	f.fetchCredentials(ctx)
	if err := f.checkUsable(); err != nil {
		return work, err
	}
	run := &passwordRun{fleet: f, renewed: f.withPasswordsOf(ctx, to)}
	if err := f.checkUsable(); err != nil {
		return work, err
	}
	if err := run.chooseLeaders(); err != nil {
		return work, err
	}

	text := "set the account's password to that of credential " + to + ", and log in with it"
	work.Actions = f.actions(text)
	work.Notes = run.notes(neighbours)
	if g.DryRun {
		work.Unchecked = []string{"which password each BMC has, and whether it takes the new one, since a dry run asks no BMC"}
	}
	work.Do = func(ctx context.Context) (fanout.Results[PasswordChange], error) {
		results := run.apply(ctx)
		return results, results.Err()
	}
	return work, nil
}

// unnamedNeighbours returns those of the known nodes that are not of the fleet, but share a BMC with it.
func (f *fleet) unnamedNeighbours(known nodeset.Set) nodeset.Set {
	others := f.client.locateAll(known.Difference(f.nodes)).nodesByBMC()
	var names []string
	for address := range f.nodesByBMC() {
		names = append(names, others[address]...)
	}
	return nodeset.OfValid(names...)
}

// withPasswordsOf returns, by node, each BMC as it is reached once it has the password of a
// credential. A BMC that cannot get that password gets an error in the fleet.
func (f *fleet) withPasswordsOf(ctx context.Context, name string) map[string]*BMC {
	ctx = secrets.ShareFailures(ctx)
	failures := map[string]error{}
	renewed := map[string]*BMC{}
	for i, located := range f.bmcs {
		renewed[located.Node], f.bmcs[i].Err = located.Value.withPasswordOf(ctx, name, failures)
	}
	return renewed
}

func (b *BMC) withPasswordOf(ctx context.Context, name string, failures map[string]error) (*BMC, error) {
	credential, err := b.client.credential(ctx, name, b.node, failures)
	if err != nil {
		return nil, err
	}
	if credential.Username != "" && credential.Username != b.credential.Username {
		return nil, fault.Errorf(fault.Usage,
			"the credential %s is for %s, and the account in use is %s; only that account's password can be changed",
			name, credential.Username, b.credential.Username)
	}
	if credential.Password.Reveal() == "" {
		return nil, fault.Errorf(fault.Usage, "the credential %s has an empty password", name)
	}
	renewed := *b
	renewed.endpoint.Credential = name
	renewed.credential.Password = credential.Password
	if b.endpoint.Order[0] == IPMI {
		return &renewed, renewed.checkIPMI()
	}
	return &renewed, nil
}

// hasPasswordOf reports whether two BMCs are reached with the same password.
func (b *BMC) hasPasswordOf(other *BMC) bool {
	return b.credential.Password.Reveal() == other.credential.Password.Reveal()
}

// chooseLeaders picks for each BMC the node under whose name it is changed. It refuses nodes
// that share a BMC, but not the account or its new password.
func (r *passwordRun) chooseLeaders() error {
	r.leaderByAddress = map[string]*BMC{}
	for _, located := range r.fleet.bmcs {
		b := located.Value
		leader := r.leaderByAddress[b.address()]
		switch {
		case leader == nil:
			r.leaderByAddress[b.address()] = b
			r.leaders = append(r.leaders, located)
		case leader.credential.Username != b.credential.Username || !r.renewed[leader.node].hasPasswordOf(r.renewed[b.node]):
			return fault.Errorf(fault.Usage,
				"nothing was sent: %s and %s share the BMC %s, but not the account or its new password; make those the same",
				leader.node, b.node, b.address())
		}
	}
	return nil
}

// notes returns what a preview says beside its actions.
func (r *passwordRun) notes(neighbours nodeset.Set) []string {
	var notes []string
	if len(r.leaders) > 1 {
		notes = append(notes, r.leaders[0].Node+" goes first, and the others follow once its new password has worked")
	}
	noteOn := func(format string, applies func(old, renewed *BMC) bool) {
		nodes := r.fleet.bmcs.Nodes(func(located fanout.Result[*BMC]) bool { return applies(located.Value, r.renewed[located.Node]) })
		if !nodes.IsEmpty() {
			notes = append(notes, fmt.Sprintf(format, nodes))
		}
	}
	noteOn("a shared BMC is changed once: %v go with another node", func(old, _ *BMC) bool {
		return r.leaderByAddress[old.address()] != old
	})
	noteOn("the new password is the one in use, so it is only checked on %v", (*BMC).hasPasswordOf)
	noteOn("IPMI cannot carry the new password, and will no longer reach %v", func(old, renewed *BMC) bool {
		return old.checkIPMI() == nil && renewed.checkIPMI() != nil
	})
	noteOn("over IPMI some BMCs keep only 16 bytes of a password, and the new one is longer for %v", func(old, renewed *BMC) bool {
		_, isLong := ipmi.CutShort(renewed.credential.Password)
		return isLong && old.endpoint.Order[0] == IPMI
	})
	noteOn("over IPMI 1.5 the new password travels unencrypted to %v", func(old, _ *BMC) bool {
		return r.fleet.client.options.IPMI.Version15 && slices.Contains(old.endpoint.Order, IPMI)
	})
	if !neighbours.IsEmpty() {
		notes = append(notes, fmt.Sprintf("this also changes the password of %v, on the same BMC", neighbours))
	}
	return notes
}
