package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

const sixtyFour = "exe[0001-0064]"

func sayingHi(name string, times int, argv ...string) contender {
	return contender{name: name, argv: argv, prints: ": hi\n", times: times}
}

func bare(hosts, limit, rounds int) contender {
	return sayingHi("bare x/crypto/ssh loop", hosts*rounds, self(), "-bare", strconv.Itoa(hosts), strconv.Itoa(limit), strconv.Itoa(rounds))
}

func clush(name, options string) contender {
	return sayingHi(name, 64, "clush", "-n", "-f", "16", "-o", "-F "+inLab("ssh_config")+options, "-w", sixtyFour, "echo", "hi")
}

func pdsh(name, options string) contender {
	c := sayingHi(name, 64, "pdsh", "-R", "ssh", "-l", "lab", "-f", "16", "-w", sixtyFour, "echo", "hi")
	c.env = []string{"PDSH_SSH_ARGS_APPEND=-F " + inLab("ssh_config") + options}
	return c
}

func execOnce(b *bench) {
	c := b.compare("echo hi on 64 hosts, 16 at once", 5,
		sayingHi("clusterctl", 64, b.binary, "exec", "@compute", "--", "echo", "hi"),
		bare(64, 16, 1), clush("clush", ""), pdsh("pdsh", ""), clush("clush with curve25519", " -oKexAlgorithms=curve25519-sha256"))
	atMost("times the bare loop", c[0].wall/c[1].wall, 1.2)
	atLeast("times faster than clush", c[2].wall/c[0].wall, 4)
	atLeast("times faster than pdsh", c[3].wall/c[0].wall, 4)
	atLeast("times faster than clush with curve25519", c[4].wall/c[0].wall, 1.7)
	atLeast("times less CPU than clush", c[2].cpu/c[0].cpu, 25)
}

func execThousand(b *bench) {
	c := b.compare("echo hi on 1,000 hosts, 64 at once", 1,
		sayingHi("clusterctl", 1000, b.binary, "exec", "@compute", "--fanout", "64", "--", "echo", "hi"), bare(1000, 64, 1))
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
		lines(1), bare(64, 16, 1), lines(1 + further), bare(64, 16, 1+further),
		clush("clush", ""), clush("clush with ControlPersist", persist), pdsh("pdsh with ControlPersist", persist),
	}
	c := b.measure(5, all...)
	for i := range 2 {
		c[i+2].wall, c[i+2].cpu = (c[i+2].wall-c[i].wall)/further, (c[i+2].cpu-c[i].cpu)/further
	}
	c = c[2:]
	show("each further echo hi on 64 hosts, 16 at once", all[2:], c)
	atLeast("times faster than clush", c[2].wall/c[0].wall, 20)
	atLeast("times faster than clush with ControlPersist", c[3].wall/c[0].wall, 3)
	atLeast("times faster than pdsh with ControlPersist", c[4].wall/c[0].wall, 3)
}

func rewrite(name string, change func(string) string) {
	check(os.WriteFile(inLab(name), []byte(change(string(must(os.ReadFile(inLab(name)))))), 0o644))
}

// separateHomes gives each host an account with a home of its own, since all of
// them share this machine's disk.
func separateHomes(hosts int) (homes []string) {
	for i := 1; i <= hosts; i++ {
		homes = append(homes, inLab(fmt.Sprint("home", i)))
		rewrite("passwd", func(old string) string {
			return old + fmt.Sprintf("lab%d:*:4242:4242::%s:/bin/sh\n", i, homes[i-1])
		})
		rewrite("ssh_config", func(old string) string {
			return fmt.Sprintf("Host exe%04d\nUser lab%[1]d\nHost *\n", i) + old
		})
	}
	rewrite("site/site.yaml", func(old string) string { return strings.Replace(old, ", user: lab", "", 1) })
	return homes
}

// copyFiles empties the homes before each run, so that every file must be sent.
func copyFiles(b *bench) {
	const hosts = 16
	homes := separateHomes(hosts)
	random := func(name string, size int64) string {
		return b.write(name, func(w io.Writer) { must(io.CopyN(w, rand.NewChaCha8([32]byte{}), size)) })
	}
	for i := range 1000 {
		random(fmt.Sprintf("small/%d/file%d", i%10, i), 2048)
	}
	empty := func() {
		for _, dir := range homes {
			check(os.RemoveAll(dir))
			check(os.MkdirAll(dir, 0o755))
			check(os.Chown(dir, 4242, 4242))
		}
	}
	ours := func(source string) contender {
		argv := []string{b.binary, "copy", "-n", "@compute", "-R", source, "~/"}
		return contender{name: "clusterctl", argv: argv, prints: " changed ", times: hosts, before: empty}
	}
	theirs := func(source string) contender {
		argv := []string{"clush", "-S", "-f", "16", "-o", "-F " + inLab("ssh_config"), "-w", "exe[0001-0016]", "--copy", source, "--dest", "."}
		return contender{name: "clush --copy", argv: argv, before: empty}
	}
	large := random("large", 64<<20)
	c := b.compare("copy 64 MB to 16 hosts", 3, ours(large), theirs(large))
	atLeast("times faster", c[1].wall/c[0].wall, 1)
	larger := b.compare("copy 256 MB to 16 hosts", 1, ours(random("large", 256<<20)))
	atMost("times the memory of 64 MB", larger[0].memory/c[0].memory, 1.25)
	c = b.compare("copy 1,000 files of 2 KB to 16 hosts", 3, ours(b.path("small")), theirs(b.path("small")))
	atLeast("times faster", c[1].wall/c[0].wall, 2)
}
