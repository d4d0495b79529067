package provision_test

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

func ExampleProvisioner_State() {
	provisioner := &provision.Provisioner{
		Runner: transport.Local{},
		Commands: provision.BootCommands{
			Arm:    provision.Template{"nodeset", "$NODES", "osimage=$IMAGE"},
			Disarm: provision.Template{"nodeset", "$NODES", "boot"},
			Status: provision.Template{"echo", "exe2"},
		},
	}
	states, err := provisioner.State(context.Background(), nodeset.MustParse("exe[1-2]"))
	if err != nil {
		fmt.Println(err)
	}
	for _, state := range states {
		fmt.Println(state.Node, state.Value.IsArmed())
	}
	// Output:
	// exe1 false
	// exe2 true
}
