package openssh

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// unattended are the flags of every run. They undo what a user's files may hold for interactive logins.
var unattended = []string{
	"-T",
	"-x",
	"-o", "StrictHostKeyChecking yes",
	"-o", "ConnectionAttempts 1", // Route.Retry counts the attempts
	"-o", "LogLevel VERBOSE", // only this level logs that the login is done
	"-o", "RemoteCommand none",
	"-o", "PermitLocalCommand no",
}

// arguments returns the arguments of ssh for a call that logs to the file logPath.
func (p *Program) arguments(ctx context.Context, c call, logPath string) ([]string, error) {
	config, err := p.config(nil, nil, p.write)
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"-F", config, "-E", logPath}, c.flags, unattended)
	if !slices.Contains(c.flags, "-W") {
		args = append(args, "-o", "ClearAllForwardings yes")
	}
	if !c.mayAsk {
		args = append(args, "-o", "BatchMode yes")
	}
	if c.socket != "" {
		args = append(args, "-S", c.socket)
	}
	if !c.startsMaster {
		// A master that the user runs is used, and none is left behind.
		args = append(args, "-o", "ControlMaster no")
	}
	if c.route.Via != nil {
		proxy, err := p.jumpProxy(ctx, c, logPath)
		if err != nil {
			return nil, err
		}
		args = append(args, "-o", "ProxyCommand "+proxy)
	}
	// The target's own settings come before the command line's, since the first value counts.
	args = append(args, targetFlags(c.route.Target)...)
	args = append(args, settingFlags(c.route.Arguments)...)
	args = append(args, "--", c.route.Target.Hostname())
	if c.command != "" {
		args = append(args, c.command)
	}
	return args, nil
}

// jumpProxy returns the ProxyCommand that leads through the master of the call's jump host.
func (p *Program) jumpProxy(ctx context.Context, c call, logPath string) (string, error) {
	socket, err := p.jumpSocket(ctx, c.route.Via)
	if err != nil {
		return "", c.route.Via.AsJump(err)
	}
	// Should the master be gone, "false" keeps this ssh from connecting by itself.
	proxy := transport.Quote(p.Binary, "-F", os.DevNull, "-E", logPath, "-S", socket, "-o", "ProxyCommand=false", "-W")
	if c.mayAsk {
		// A master leaves the terminal once it has logged in, but its proxy would stay, and
		// die of a Ctrl-C or a hangup just when the connection is needed for cleaning up.
		proxy = ownSession() + proxy
	}
	return strings.ReplaceAll(proxy, "%", "%%") + " '[%h]:%p' jump", nil
}

// ownSession returns the words that start a program out of the terminal's reach, or
// nothing where there is no setsid, as on macOS.
func ownSession() string {
	setsid, err := exec.LookPath("setsid")
	if err != nil {
		return ""
	}
	return transport.Quote(setsid) + " "
}

// targetFlags returns the flags for a target's own account, port and options.
func targetFlags(t transport.Target) []string {
	var args []string
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	for _, line := range route.Lines(t.Options) {
		if !strings.HasPrefix(line, persistKeyword+" ") { // only a master gets that setting
			args = append(args, "-o", inWholeSeconds(line))
		}
	}
	return args
}

// settingFlags returns a flag for each line of ssh_config.
func settingFlags(lines []string) []string {
	var args []string
	for _, line := range lines {
		args = append(args, "-o", line)
	}
	return args
}

// Standalone returns ssh with its flags for the target, but without the host name.
// That ssh uses no master or jump connection of this process, so another program can run it.
func (p *Program) Standalone(t transport.Target) ([]string, error) {
	return p.standalone(t, p.write)
}

// PreviewStandalone is [Program.Standalone] for a dry run: it writes nothing, and names
// the generated files as they would be in stateDir. An empty stateDir is no dry run.
func (p *Program) PreviewStandalone(t transport.Target, stateDir string) ([]string, error) {
	if stateDir == "" {
		return p.Standalone(t)
	}
	return p.standalone(t, func(f generatedFile) (string, error) { return f.pathIn(stateDir), nil })
}

func (p *Program) standalone(t transport.Target, store storeFunc) ([]string, error) {
	rt, err := p.Resolver.Resolve(t)
	if err == nil && rt.Refusal() != nil { // ssh reports any other fault
		return nil, rt.Refusal()
	}
	var first []string
	if !p.MayAsk {
		first = []string{"BatchMode yes"} // as a flag it would not reach the jump hosts
	}
	config, err := p.config(t.Via, first, store)
	if err != nil {
		return nil, err
	}
	args := append([]string{p.Binary, "-F", config}, targetFlags(t)...)
	if len(t.Via) > 0 {
		args = append(args, "-J", jumpList(t.Via))
	}
	if t.Hostname() != "" { // without a host, the caller is going to name a jump host
		args = append(args, settingFlags(p.Resolver.Arguments)...)
	}
	return args, nil
}

// jumpList returns the jump hosts as the flag -J takes them.
func jumpList(hops []transport.Target) string {
	var jumps []string
	for _, hop := range hops {
		jump := hop.Hostname()
		if strings.Contains(jump, ":") {
			jump = "[" + jump + "]"
		}
		if hop.User != "" {
			jump = hop.User + "@" + jump
		}
		if hop.Port != 0 {
			jump += ":" + strconv.Itoa(hop.Port)
		}
		jumps = append(jumps, jump)
	}
	return strings.Join(jumps, ",")
}
