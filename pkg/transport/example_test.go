package transport_test

import (
	"context"
	"fmt"
	"os"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

func ExampleLocal() {
	command := transport.Script(`echo "hello $1"; exit 3`, "$USER; reboot")
	command.Stdout = os.Stdout
	fmt.Println(transport.Local{}.Run(context.Background(), transport.Target{}, command))
	// Output:
	// hello $USER; reboot
	// 3 <nil>
}

func ExampleOutput() {
	command := transport.Script("echo no such partition >&2; exit 1")
	_, err := transport.Output(context.Background(), transport.Local{}, transport.Target{Name: "login"}, "sinfo", command)
	fmt.Println(err)
	// Output: sinfo on login exited 1: no such partition
}

func ExampleQuote() {
	fmt.Println(transport.Quote("grep", "-c", "can't", "", "/var/log/*"))
	// Output: grep -c 'can'\''t' '' '/var/log/*'
}
