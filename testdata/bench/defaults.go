package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"time"
)

// labHosts returns the set of the lab's first hosts.
func labHosts(count int) string { return fmt.Sprintf("exe[0001-%04d]", count) }

// equalKeyExchange returns the option that gives ssh the key exchange that clusterctl uses.
// That is ML-KEM from OpenSSH 9.9 on, and curve25519 before.
func equalKeyExchange() string {
	const mlkem = "mlkem768x25519-sha256"
	if bytes.Contains(must(exec.Command("ssh", "-Q", "kex").Output()), []byte(mlkem)) {
		return "-oKexAlgorithms=" + mlkem
	}
	return "-oKexAlgorithms=curve25519-sha256"
}

// clushAtDefaults returns clush with its own fan-out, and with the key exchange that
// clusterctl uses.
func clushAtDefaults(hosts int, command string) contender {
	sshOptions := "-F " + inLab("ssh_config") + " " + equalKeyExchange()
	return sayingHi("clush", hosts, "clush", "-n", "-o", sshOptions, "-w", labHosts(hosts), command)
}

// execUnconfigured gives clusterctl only the lab's ssh configuration, as clush has it.
func execUnconfigured(b *bench) {
	const hosts = 256
	const command = "sleep 3; echo hi"
	b.write(".ssh/config", func(w io.Writer) { fmt.Fprint(w, readFile(inLab("ssh_config"))) })
	check(os.Unsetenv("CLUSTERCTL_CONFIG"))
	c := b.compareOnce("a command of 3 s on 256 hosts, with no configuration",
		sayingHi("clusterctl", hosts, b.binary, "exec", labHosts(hosts), "--script", command),
		clushAtDefaults(hosts, command),
	)
	atLeast("times faster than clush", c[1].wall/c[0].wall, 1.7)
}

// slowDownLogins starts a second sshd that takes half a second to look a key up, and has
// the lab's ssh_config lead to it. It ends with the lab.
func slowDownLogins() {
	const port = "2223"
	config := "Port " + port + "\n" +
		"AuthorizedKeysFile none\n" +
		`AuthorizedKeysCommand /bin/sh -c "sleep 0.5; cat ` + inLab("id.pub") + `"` + "\n" +
		"AuthorizedKeysCommandUser lab\n" +
		readFile(inLab("sshd_config"))
	check(os.WriteFile(inLab("sshd_config.slow"), []byte(config), 0o644))
	check(exec.Command("/usr/sbin/sshd", "-f", inLab("sshd_config.slow"), "-E", inLab("sshd.log")).Run())

	hostNames := regexp.MustCompile(`(?m)^exe\d+`)
	editLabFile("known_hosts", func(old string) string { return hostNames.ReplaceAllString(old, "[$0]:"+port) })
	// The second attempt is for the first run, when sshd may not listen yet.
	editLabFile("ssh_config", func(old string) string { return "Port " + port + "\nConnectionAttempts 2\n" + old })
}

func execSlowLogins(b *bench) {
	const hosts = 256
	slowDownLogins()
	c := b.compareOnce("echo hi on 256 hosts whose look-up of a key takes 0.5 s",
		sayingHi("clusterctl", hosts, b.binary, "exec", "@compute", "--", "echo", "hi"),
		clushAtDefaults(hosts, "echo hi"),
	)
	atLeast("times faster than clush", c[1].wall/c[0].wall, 1.1)
}

// compareOnce is compare for work that is too long to repeat. Each contender runs once for
// its memory, which also warms it up, and once for its times.
func (b *bench) compareOnce(title string, contenders ...contender) []cost {
	costs := make([]cost, len(contenders))
	for i, c := range contenders {
		memory := b.peakMemory(c)
		costs[i] = b.run(c)
		costs[i].memory = memory
	}
	show(title, contenders, costs)
	return costs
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

// countRoundTrips makes a round trip so long that all else is small beside it. Nine are
// needed: for TCP, the versions, the keys, the service, the list of methods, the offer of
// a key, its signature, the session and the command.
func countRoundTrips(b *bench) {
	const roundTrip = 500 * time.Millisecond
	delayLinks(1, roundTrip)
	c := b.compareOnce("echo hi on one host, with a round trip of 500 ms",
		sayingHi("clusterctl", 1, b.binary, "exec", "exe0001", "--", "echo", "hi"),
		clushAtDefaults(1, "echo hi"),
	)
	atMost("round trips", math.Floor(c[0].wall/roundTrip.Seconds()), 9)
}
