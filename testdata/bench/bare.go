package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/crypto/ssh"
)

// inLab returns the path of a file of the ssh lab.
func inLab(name string) string { return filepath.Join(os.Getenv("LAB"), name) }

// bareLoop is the least program that can run "echo hi" on the lab's hosts: it has no
// configuration, no timeout and no audit log. Its arguments are the number of hosts,
// the fan-out and the number of rounds.
func bareLoop(args []string) {
	hosts := must(strconv.Atoi(args[0]))
	limit := must(strconv.Atoi(args[1]))
	rounds := must(strconv.Atoi(args[2]))
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey(must(os.ReadFile(inLab("hostkey.pub"))))
	check(err)
	identity := must(os.ReadFile(inLab("id")))
	signer := must(ssh.ParsePrivateKey(identity))
	config := &ssh.ClientConfig{
		User:            "lab",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: ssh.FixedHostKey(hostKey),
	}
	clients := make([]*ssh.Client, hosts)
	slots := make(chan struct{}, limit)
	for round := range rounds {
		var running sync.WaitGroup
		for i := range clients {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				name := fmt.Sprintf("exe%04d", i+1)
				if round == 0 {
					clients[i] = must(ssh.Dial("tcp", name+":22", config))
				}
				session := must(clients[i].NewSession())
				output := must(session.Output("echo hi"))
				fmt.Printf("%s: %s", name, output)
				if round == rounds-1 {
					check(clients[i].Close())
					clients[i] = nil
				}
			})
		}
		running.Wait()
	}
}
