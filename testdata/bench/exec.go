package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

const sixtyFour = "exe[0001-0064]"

// sayingHi returns a contender whose output must hold a host's "hi" that many times.
func sayingHi(name string, times int, argv ...string) contender {
	return contender{name: name, argv: argv, prints: ": hi\n", times: times}
}

// bare returns the contender that runs bareLoop.
func bare(hosts, limit, rounds int) contender {
	argv := []string{self(), "-bare", strconv.Itoa(hosts), strconv.Itoa(limit), strconv.Itoa(rounds)}
	return sayingHi("bare x/crypto/ssh loop", hosts*rounds, argv...)
}

func clush(name, options string) contender {
	sshOptions := "-F " + inLab("ssh_config") + options
	return sayingHi(name, 64, "clush", "-n", "-f", "16", "-o", sshOptions, "-w", sixtyFour, "echo", "hi")
}

func pdsh(name, options string) contender {
	c := sayingHi(name, 64, "pdsh", "-R", "ssh", "-l", "lab", "-f", "16", "-w", sixtyFour, "echo", "hi")
	c.env = []string{"PDSH_SSH_ARGS_APPEND=-F " + inLab("ssh_config") + options}
	return c
}

func execOnce(b *bench) {
	c := b.compare("echo hi on 64 hosts, 16 at once", 5,
		sayingHi("clusterctl", 64, b.binary, "exec", "@compute", "--", "echo", "hi"),
		bare(64, 16, 1),
		clush("clush", ""),
		pdsh("pdsh", ""),
		clush("clush with our key exchange", " "+equalKeyExchange()),
	)
	ours := c[0]
	atMost("times the bare loop", ours.wall/c[1].wall, 1.05)
	atLeast("times faster than clush with our key exchange", c[4].wall/ours.wall, 1.7)
	if suite() != "" {
		return // the other targets rest on the costly key exchange that OpenSSH 9.2 prefers
	}
	atLeast("times faster than clush", c[2].wall/ours.wall, 4)
	atLeast("times faster than pdsh", c[3].wall/ours.wall, 4)
	atLeast("times less CPU than clush", c[2].cpu/ours.cpu, 25)
}

func execThousand(b *bench) {
	c := b.compare("echo hi on 1,000 hosts, 64 at once", 1,
		sayingHi("clusterctl", 1000, b.binary, "exec", "@compute", "--fanout", "64", "--", "echo", "hi"),
		bare(1000, 64, 1),
	)
	atMost("MB", c[0].memory, 80)
}

// execAgain takes the cost of a further line as the difference between a run of
// one line and a run of many.
func execAgain(b *bench) {
	const further = 20
	lines := func(n int) contender {
		c := sayingHi("clusterctl", 64*n, b.binary, "exec", "@compute", "-i")
		c.stdin = b.write(fmt.Sprint("lines", n), func(w io.Writer) { fmt.Fprint(w, strings.Repeat("echo hi\n", n)) })
		return c
	}
	persist := " -oControlMaster=auto -oControlPersist=10m -oControlPath=" + b.path("%%h")
	all := []contender{
		// The first two are only measured to be subtracted from the next two.
		lines(1),
		bare(64, 16, 1),
		lines(1 + further),
		bare(64, 16, 1+further),
		clush("clush", ""),
		clush("clush with ControlPersist", persist),
		pdsh("pdsh with ControlPersist", persist),
	}
	c := b.measure(5, all...)
	for i := range 2 {
		once := c[i]
		many := &c[i+2]
		many.wall = (many.wall - once.wall) / further
		many.cpu = (many.cpu - once.cpu) / further
	}
	c = c[2:]
	show("each further echo hi on 64 hosts, 16 at once", all[2:], c)
	atLeast("times faster than clush", c[2].wall/c[0].wall, 20)
	atLeast("times faster than clush with ControlPersist", c[3].wall/c[0].wall, 3)
	atLeast("times faster than pdsh with ControlPersist", c[4].wall/c[0].wall, 3)
}
