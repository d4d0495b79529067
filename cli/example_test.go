package cli_test

import (
	"context"
	"fmt"
	"os"

	"github.com/clusterctl/clusterctl/cli"
)

func ExampleRun() {
	code := cli.Run(context.Background(), []string{"node", "select", "exe[1-8]!exe3"}, cli.Env{Stdout: os.Stdout, Stderr: os.Stderr})
	fmt.Println("exit", code)
	// Output:
	// exe[1-2,4-8]
	// exit 0
}
