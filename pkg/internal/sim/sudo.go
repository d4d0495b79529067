package sim

import (
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// sudo runs a command as another user. If the site has a sudo password, the operator must give it on
// stdin.
func (h *Host) sudo(p *shell.Process) int {
	flags, ok := p.Flags("+ S,stdin n,non-interactive p,prompt= u,user=", 1, shell.Many)
	if !ok {
		return 1
	}
	user, ok := userNamed(flags.Value("u", vfs.Root.Name))
	if !ok {
		return p.Failf("unknown user %s", flags.Value("u", ""))
	}
	if h.site.SudoPassword != "" && p.Files.User != vfs.Root {
		if flags.Has("n") || !flags.Has("S") {
			return p.Failf("a password is required")
		}
		if !h.askPassword(p, flags.Value("p", "[sudo] password for "+p.Files.User.Name+": ")) {
			return 1
		}
	}
	child := p.Fork()
	child.Files.User = user
	child.Env = h.environment(user)
	child.Env["SUDO_USER"] = p.Files.User.Name
	return child.Exec(flags.Operands...)
}

// askPassword reports whether the right password arrives on stdin within three tries.
func (h *Host) askPassword(p *shell.Process, prompt string) bool {
	const tries = 3
	for range tries {
		fmt.Fprint(p.Stderr(), prompt)
		password, err := p.ReadLine()
		if password == h.site.SudoPassword {
			return true
		}
		if err != nil {
			p.Failf("no password was provided")
			return false
		}
		fmt.Fprintln(p.Stderr(), "Sorry, try again.")
	}
	p.Failf("%d incorrect password attempts", tries)
	return false
}
