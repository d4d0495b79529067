package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// serveSession runs the one command of a session. The command ends when the channel closes, at the
// latest. Errors in replying are ignored, because they mean that the client has gone.
func (h *Host) serveSession(ctx context.Context, user vfs.User, request ssh.NewChannel) {
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	login := shell.Login{
		Files:    h.files().As(user),
		Users:    users,
		Env:      h.environment(user),
		Programs: h.program,
		Observe:  func(vfs.User, []string) {},
		Stdin:    channel,
		Stdout:   channel,
		Stderr:   channel.Stderr(),
	}
	started := false
	for request := range requests {
		var program shell.Program
		var argv []string
		if !started {
			program, argv = h.programFor(request, &login)
		}
		_ = request.Reply(program != nil, nil)
		if program == nil {
			continue
		}
		started = true
		h.site.tasks.Go(func() {
			status := login.Run(ctx, program, argv...)
			if ctx.Err() == nil {
				_ = channel.CloseWrite()
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
			}
			_ = channel.Close()
		})
	}
}

// programFor returns the program that a request starts, or nil to refuse it.
func (h *Host) programFor(request *ssh.Request, login *shell.Login) (shell.Program, []string) {
	user := login.Files.User
	if request.Type == "shell" {
		h.recordCommand(user, "sh")
		return shell.Interactive(fmt.Sprintf("[%s@%s]$ ", user.Name, h.Name)), []string{"sh"}
	}
	var payload struct{ Text string }
	if ssh.Unmarshal(request.Payload, &payload) != nil {
		return nil, nil
	}
	switch {
	case request.Type == "subsystem" && payload.Text == "sftp":
		h.recordCommand(user, sftpServerPath)
		return sftpServer, []string{sftpServerPath}
	case request.Type != "exec":
		return nil, nil
	case runsWrapper(payload.Text):
		login.Observe = h.watchWrapper()
	default:
		h.recordCommand(user, "sh", "-c", payload.Text)
	}
	return shell.Sh, []string{"sh", "-c", payload.Text}
}

// wrapperVariable holds the script in which clusterctl wraps every command.
const wrapperVariable = "CLUSTERCTL_RUN"

// runsWrapper reports whether a command line is clusterctl's: the wrapper itself,
// or a shell that reads wrappers from stdin.
func runsWrapper(line string) bool {
	return strings.HasPrefix(line, "exec env "+wrapperVariable+"=") || line == "exec sh -s"
}

// watchWrapper returns an observer that records the command inside the wrapper.
// The wrapper first unsets its variable, and then passes the command to "set --".
func (h *Host) watchWrapper() func(vfs.User, []string) {
	var mu sync.Mutex
	var inside bool
	return func(user vfs.User, argv []string) {
		mu.Lock()
		defer mu.Unlock()
		if argv[0] == "unset" && slices.Contains(argv, wrapperVariable) {
			inside = true
		} else if inside && len(argv) > 2 && argv[0] == "set" && argv[1] == "--" {
			inside = false
			h.recordCommand(user, argv[2:]...)
		}
	}
}

func (h *Host) environment(user vfs.User) map[string]string {
	return map[string]string{
		"HOME":     user.Home,
		"USER":     user.Name,
		"LOGNAME":  user.Name,
		"HOSTNAME": h.Name,
		"PATH":     shell.DefaultPath,
		"SHELL":    "/bin/sh",
		"LANG":     "C",
	}
}
