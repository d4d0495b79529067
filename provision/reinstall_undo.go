package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// undoPreparer returns the function that prepares to undo one of a reinstall's own stages after
// another process has run that stage. For any other stage it returns nil.
//
// The function looks up only what the undo needs. Its step has the Remedy even with an error.
func (r *reinstallation) undoPreparer(stage string) func(context.Context, nodeset.Set) (Step, error) {
	switch stage {
	case StageLink:
		return r.prepareUndoLink
	case StageNetworkBoot:
		return r.prepareUndoNetworkBoot
	case StageForgetKeys:
		return r.prepareUndoForgetKeys
	}
	return nil
}

func (r *reinstallation) prepareUndoLink(ctx context.Context, nodes nodeset.Set) (Step, error) {
	disarm, err := r.Booter.Disarm(ctx, nodes)
	return Step{Actions: disarm.Actions, Undo: disarm.All, Remedy: r.Booter.DisarmCommand}, err
}

func (r *reinstallation) prepareUndoNetworkBoot(ctx context.Context, nodes nodeset.Set) (Step, error) {
	step := Step{Undo: r.clearBoot, Remedy: remedy("bmc boot unset")}
	if err := r.findMachines(ctx, nodes); err != nil {
		return step, err
	}
	step.Actions = r.byRoute(nodes, "remove the boot override")
	return step, nil
}

func (r *reinstallation) prepareUndoForgetKeys(_ context.Context, nodes nodeset.Set) (Step, error) {
	return Step{
		Actions: []change.Action{{Nodes: nodes, Text: "put the old host keys back"}},
		Undo:    r.restore,
		Remedy:  remedy("hostkey refresh"),
	}, nil
}
