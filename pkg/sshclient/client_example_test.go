package sshclient_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func ExampleClient_Run() {
	demo, err := clustertest.Start(clustertest.Options{Nodes: 1})
	if err != nil {
		log.Panic(err)
	}
	defer demo.Close()

	// For real hosts, Options{Env: os.Environ()} uses your own ssh configuration and agent.
	client, err := sshclient.New(sshclient.Options{Include: []string{demo.SSHConfig()}, LoopbackOnly: true})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	command := transport.Command{Argv: []string{"echo", "it's $literal"}, Stdout: os.Stdout}
	fmt.Println(client.Run(context.Background(), transport.Target{Name: "exe0001"}, command))
	// Output:
	// it's $literal
	// 0 <nil>
}

func ExampleClient_TransportFor() {
	client, err := sshclient.New(sshclient.Options{Include: []string{}})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	target := transport.Target{Name: "exe0001", Options: map[string]string{"ProxyCommand": "nc %h %p"}}
	chosen, reason, err := client.TransportFor(target)
	fmt.Println(chosen, "for", reason, err)
	// Output: openssh for ProxyCommand <nil>
}
