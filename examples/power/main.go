// Power shows or changes the power state of servers, given nothing but the
// addresses of their BMCs and a password. It reads no configuration file.
//
//	export BMC_USERNAME=admin BMC_PASSWORD=...
//	go run ./examples/power status 'bmc-exe[01-16]'
//	go run ./examples/power cycle bmc-exe07
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	err := run(ctx, os.Args[1:], os.Getenv, os.Stdin, os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "power:", err)
	}
	os.Exit(fault.Of(err).ExitCode())
}

func run(ctx context.Context, args []string, getenv func(string) string, in io.Reader, out io.Writer) error {
	username, password := getenv("BMC_USERNAME"), getenv("BMC_PASSWORD")
	if len(args) != 2 || username == "" || password == "" {
		return fault.Errorf(fault.Usage, "usage: power status|on|off|soft|cycle|reset ADDRESSES, with BMC_USERNAME and BMC_PASSWORD set")
	}
	addresses, err := nodeset.Parse(args[1])
	if err != nil {
		return err
	}
	// With no Locate, a node's name is its BMC's address. With no PinFile,
	// certificates are trusted anew in each run: a real program names one.
	client, err := bmc.New(bmc.Options{Credential: bmc.Account(username, secrets.New(password)), PowerOnStagger: 5 * time.Second})
	if err != nil {
		return err
	}

	if args[0] == "status" {
		states := client.Power(ctx, addresses)
		for _, r := range states {
			report(out, r.Node, r.Value.State, r.Err)
		}
		return states.Err()
	}

	plan, err := client.PlanPower(ctx, change.Gate{}, addresses, bmc.PowerRequest{Action: bmc.PowerAction(args[0]), Wait: true})
	if err != nil {
		return err
	}
	results, err := plan.Apply(ctx, func(_ context.Context, p change.Preview) error {
		fmt.Fprintf(out, "About to %v\nContinue? [y/N] ", p)
		if answer, _ := bufio.NewReader(in).ReadString('\n'); strings.TrimSpace(answer) != "y" {
			return fault.Errorf(fault.Interrupted, "declined")
		}
		return nil
	})
	for _, r := range results {
		report(out, r.Node, r.Value.After, r.Err)
	}
	return err
}

// report quotes what a BMC said, which could hold terminal controls.
func report(out io.Writer, address string, state bmc.PowerState, err error) {
	if err != nil {
		fmt.Fprintf(out, "%s: %q\n", address, err)
		return
	}
	fmt.Fprintf(out, "%s: %q\n", address, state)
}
