package main

import (
	"fmt"
	"time"
)

// labHosts returns the set of the lab's first hosts.
func labHosts(count int) string { return fmt.Sprintf("exe[0001-%04d]", count) }

// clushAtDefaults returns clush with its own fan-out, and with the key exchange that
// clusterctl uses.
func clushAtDefaults(hosts int, command string) contender {
	sshOptions := "-F " + inLab("ssh_config") + " -oKexAlgorithms=curve25519-sha256"
	return sayingHi("clush", hosts, "clush", "-n", "-o", sshOptions, "-w", labHosts(hosts), command)
}

func execFarAway(b *bench) {
	const hosts = 128
	delayLinks(hosts, 40*time.Millisecond)
	c := b.compare("echo hi on 128 hosts, with a round trip of 40 ms", 3,
		sayingHi("clusterctl", hosts, b.binary, "exec", "@compute", "--", "echo", "hi"),
		clushAtDefaults(hosts, "echo hi"),
	)
	atLeast("times faster than clush", c[1].wall/c[0].wall, 1.3)
}
