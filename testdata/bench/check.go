package main

import (
	"fmt"
	"os"
	"os/exec"
)

// checkNodes measures node check beside the least that a login costs. The lab's hosts share
// this machine's processors, so the probes' own work adds up here as it never does on real nodes.
func checkNodes(b *bench) {
	compare := func(title, fanout string) (logIn, checks cost) {
		argv := func(words ...string) []string {
			// With all hosts at once, a login waits for the processors behind the other hosts' probes.
			return append([]string{b.binary, "--fanout", fanout, "--set", "ssh.connectTimeout=2m"}, words...)
		}
		c := b.compare(title, 3,
			contender{name: "exec -- true", argv: argv("exec", "@compute", "--", "true")},
			contender{name: "node check", argv: argv("node", "check", "@compute", "-o", "json"), prints: `"check": "memory"`, times: 256},
		)
		return c[0], c[1]
	}
	// What this machine's kernel has logged must not fail the check. The mount is the lab's alone.
	check(exec.Command("mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", "/usr/local/bin").Run())
	installDmesg := func(seconds int) {
		script := fmt.Sprintf("#!/bin/sh\n[ %d = 0 ] || sleep %[1]d\necho Linux version 6\n", seconds)
		check(os.WriteFile("/usr/local/bin/dmesg", []byte(script), 0o755))
	}

	installDmesg(0)
	logIn, checks := compare("the built-in checks on 256 hosts, 16 at once", "16")
	atMost("times exec -- true", checks.wall/logIn.wall, 2)

	const slowest = 3
	installDmesg(slowest)
	logIn, checks = compare(fmt.Sprintf("the same with a probe of %d s, all at once", slowest), "256")
	atMost("seconds", checks.wall, 2*logIn.wall+slowest)
}
