package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/crypto/ssh"
)

func inLab(name string) string { return filepath.Join(os.Getenv("LAB"), name) }

// bareLoop is the least that can run "echo hi" on the lab's hosts: no
// configuration, no timeout, no audit log. It takes hosts, fan-out and rounds.
func bareLoop(args []string) {
	hosts := must(strconv.Atoi(args[0]))
	limit := must(strconv.Atoi(args[1]))
	rounds := must(strconv.Atoi(args[2]))
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey(must(os.ReadFile(inLab("hostkey.pub"))))
	check(err)
	config := &ssh.ClientConfig{
		User:            "lab",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(must(ssh.ParsePrivateKey(must(os.ReadFile(inLab("id"))))))},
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
				fmt.Printf("%s: %s", name, must(must(clients[i].NewSession()).Output("echo hi")))
				if round == rounds-1 {
					check(clients[i].Close())
					clients[i] = nil
				}
			})
		}
		running.Wait()
	}
}
