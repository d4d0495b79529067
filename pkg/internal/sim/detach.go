package sim

import (
	"context"
	"io"
	"maps"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// maxDetached bounds the sessions that nobody waits for, on each host.
const maxDetached = 16

// setsid runs a command in a session that outlives the login, and lasts at most as
// long as the site. It does not wait, and the command has no input or output.
func (h *Host) setsid(p *shell.Process) int {
	flags, ok := p.Flags("+ f,fork", 1, shell.Many)
	if !ok {
		return shell.StatusUsage
	}
	if h.detached.Add(1) > maxDetached {
		h.detached.Add(-1)
		return p.Failf("more than %d detached sessions are not simulated", maxDetached)
	}
	login := shell.Login{
		Files:    p.Files,
		Users:    users,
		Env:      maps.Clone(p.Env),
		Programs: h.program,
		Observe:  func(vfs.User, []string) {},
		Stdin:    strings.NewReader(""),
		Stdout:   io.Discard,
		Stderr:   io.Discard,
	}
	ctx, cancel := context.WithCancel(context.Background())
	h.site.tasks.Go(func() {
		defer h.detached.Add(-1)
		defer cancel()
		login.Run(ctx, func(p *shell.Process) int { return p.Exec(p.Args...) }, flags.Operands...)
	})
	h.site.tasks.Go(func() {
		defer cancel()
		select {
		case <-ctx.Done():
		case <-h.site.closed:
		}
	})
	return 0
}
