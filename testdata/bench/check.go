package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// checkNodes measures node check beside the least that a login costs. The lab's hosts share
// this machine's processors, so the probes' own work counts here as it never does on real nodes.
func checkNodes(b *bench) {
	const hosts = 256
	logIn := contender{name: "exec -- true", argv: []string{b.binary, "exec", "@compute", "--fanout", "256", "--", "true"}}
	checkAll := contender{
		name:   "node check",
		argv:   []string{b.binary, "node", "check", "@compute", "--fanout", "256", "-o", "json"},
		prints: `"check": "memory"`,
		times:  hosts,
	}

	// What this machine's kernel has logged must not fail the check. The mount is the lab's alone.
	check(exec.Command("mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", "/usr/local/bin").Run())
	install := func(name, script string) {
		check(os.WriteFile("/usr/local/bin/"+name, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	install("dmesg", "echo Linux version 6")
	c := b.compare("the built-in checks on 256 hosts, all at once", 3, logIn, checkAll)
	atMost("times exec -- true", c[1].wall/c[0].wall, 2)

	const slowest = 3
	install("dmesg", "sleep "+strconv.Itoa(slowest)+"; echo Linux version 6")
	c = b.compare(fmt.Sprintf("the same with a probe of %d s", slowest), 3, logIn, checkAll)
	atMost("seconds", c[1].wall, 2*c[0].wall+slowest)
}
