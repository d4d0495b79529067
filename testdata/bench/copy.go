package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
)

// editLabFile replaces a file of the lab by what edit makes of its text.
func editLabFile(name string, edit func(string) string) {
	path := inLab(name)
	text := edit(readFile(path))
	check(os.WriteFile(path, []byte(text), 0o644))
}

// separateHomes gives each host an account with a home of its own, since all of
// them share this machine's disk.
func separateHomes(hosts int) []string {
	var homes []string
	for i := 1; i <= hosts; i++ {
		homes = append(homes, inLab(fmt.Sprint("home", i)))
		editLabFile("passwd", func(old string) string {
			return old + fmt.Sprintf("lab%d:*:4242:4242::%s:/bin/sh\n", i, homes[i-1])
		})
		editLabFile("ssh_config", func(old string) string {
			return fmt.Sprintf("Host exe%04d\nUser lab%[1]d\nHost *\n", i) + old
		})
	}
	editLabFile("site/site.yaml", func(old string) string { return strings.Replace(old, ", user: lab", "", 1) })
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
		argv := []string{"clush", "-S", "-f", "16", "-o", "-F " + inLab("ssh_config"), "-w", "exe[0001-0016]"}
		argv = append(argv, "--copy", source, "--dest", ".")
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
