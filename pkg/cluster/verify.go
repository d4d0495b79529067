package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/provision"
)

// Verifier returns the function that makes a stage of the checks of [Cluster.Checker].
// [Cluster.Rolling] and [Cluster.Reinstall] have it already.
func (c *Cluster) Verifier(a Access) provision.Verifier {
	return func(checks []string, timeout time.Duration) provision.Stage {
		prepare := func(ctx context.Context, nodes nodeset.Set) (provision.Step, error) {
			client, err := c.Checker(a)
			if err != nil {
				return provision.Step{}, err
			}
			verifier, err := client.Verifier(ctx, nodes, check.Request{Only: checks})
			if err != nil {
				return provision.Step{}, err
			}
			return c.verifyStep(verifier, nodes, a, timeout), nil
		}
		return provision.Stage{Name: provision.StageVerify, Prepare: prepare}
	}
}

func (c *Cluster) verifyStep(verifier *check.Verifier, nodes nodeset.Set, a Access, timeout time.Duration) provision.Step {
	step := provision.Step{
		Each: func(ctx context.Context, n *provision.Node) error {
			report, err := verifier.Verify(ctx, n.Name, timeout)
			if warnings := report.With(check.Warning); err == nil && len(warnings) > 0 {
				n.Report("warning: " + warnings[0].String())
			}
			return err
		},
	}
	names := strings.Join(verifier.Names(), ", ")
	exempt := verifier.Exempt()
	if checked := nodes.Difference(exempt); !checked.IsEmpty() {
		text := fmt.Sprintf("wait up to %v for these checks to pass: %s", timeout, names)
		step.Actions = []change.Action{{Nodes: checked, Via: c.describe(a), Text: text}}
	}
	if !exempt.IsEmpty() {
		step.Notes = []string{fmt.Sprintf("%v: not verified, since the configuration sets %s for other nodes", exempt, names)}
	}
	return step
}
