package provision_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// A node that does not pass the irreversible stage has the earlier ones undone.
func ExampleWorkflow() {
	silence := provision.Stage{
		Name: "silence alerts",
		Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
			say := func(what string) func(context.Context, []*provision.Node) error {
				return func(_ context.Context, nodes []*provision.Node) error {
					fmt.Println(what, provision.Names(nodes))
					return nil
				}
			}
			return provision.Step{All: say("silenced"), Undo: say("alerts are back for")}, nil
		},
	}
	flash := provision.Stage{
		Name:         "flash",
		Irreversible: true,
		Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
			return provision.Step{Each: func(_ context.Context, n *provision.Node) error {
				if n.Name == "cn2" {
					return errors.New("the image is for another board")
				}
				return nil
			}}, nil
		},
	}

	ctx := context.Background()
	workflow := provision.Workflow{Verb: "flash", Stages: []provision.Stage{silence, flash}}
	plan, err := workflow.Plan(ctx, change.Gate{}, nodeset.MustParse("cn[1-3]"))
	if err != nil {
		log.Panic(err)
	}
	_, err = plan.Apply(ctx, change.Yes)
	fmt.Println(err)
	// Output:
	// silenced cn[1-3]
	// alerts are back for cn2
	// 1 of 3 hosts failed: cn2
}
