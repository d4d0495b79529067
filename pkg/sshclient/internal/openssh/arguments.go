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

// unattended undo what a user's files may hold for interactive logins. We count
// attempts ourselves, and only the verbose log tells when the login is done.
var unattended = []string{
	"-T", "-x", "-o", "StrictHostKeyChecking yes", "-o", "ConnectionAttempts 1", "-o", "LogLevel VERBOSE",
	"-o", "RemoteCommand none", "-o", "PermitLocalCommand no",
}

func (p *Program) arguments(ctx context.Context, c call, log string) ([]string, error) {
	config, err := p.config(nil, nil, "")
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"-F", config, "-E", log}, c.flags, unattended)
	if !slices.Contains(c.flags, "-W") {
		args = append(args, "-o", "ClearAllForwardings yes")
	}
	if !c.asks {
		args = append(args, "-o", "BatchMode yes")
	}
	if c.socket != "" {
		args = append(args, "-S", c.socket, "-o", "ControlMaster no")
	} else if !c.background {
		args = append(args, "-o", "ControlMaster no") // a master that the user runs is used, and none is left behind
	}
	if via := c.route.Via; via != nil {
		socket, err := p.jumpSocket(ctx, via)
		if err != nil {
			return nil, via.AsJump(err)
		}
		// Should the master be gone, "false" keeps this ssh from connecting by itself.
		proxy := transport.Quote(p.Binary, "-F", os.DevNull, "-E", log, "-S", socket, "-o", "ProxyCommand=false", "-W")
		if c.asks {
			// A master leaves the terminal once it has logged in, but its proxy would stay, and
			// die of a Ctrl-C or a hangup just when the connection is needed for cleaning up.
			proxy = ownSession() + proxy
		}
		args = append(args, "-o", "ProxyCommand "+strings.ReplaceAll(proxy, "%", "%%")+" '[%h]:%p' jump")
	}
	args = slices.Concat(args, routeFlags(c.route), []string{"--", c.route.Target.Hostname()})
	if c.command != "" {
		args = append(args, c.command)
	}
	return args, nil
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

func targetFlags(t transport.Target) []string {
	var args []string
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	for _, line := range route.Lines(t.Options) {
		if !strings.HasPrefix(line, persistKeyword+" ") {
			args = append(args, "-o", inWholeSeconds(line))
		}
	}
	return args
}

// routeFlags are the target's own settings and then the command line's, since the
// first value counts.
func routeFlags(rt *route.Route) []string {
	return append(targetFlags(rt.Target), settingFlags(rt.Arguments)...)
}

func settingFlags(lines []string) []string {
	var args []string
	for _, line := range lines {
		args = append(args, "-o", line)
	}
	return args
}

// Standalone returns ssh with its flags for the target, short of the host name,
// for a process that is on its own. If previewDir is not empty nothing is written.
func (p *Program) Standalone(t transport.Target, previewDir string) ([]string, error) {
	if rt, err := p.Resolver.Resolve(t); err == nil && rt.Refusal() != nil { // ssh reports any other fault
		return nil, rt.Refusal()
	}
	var first []string
	if !p.MayAsk {
		first = []string{"BatchMode yes"} // as a flag it would not reach the jump hosts
	}
	path, err := p.config(t.Via, first, previewDir)
	if err != nil {
		return nil, err
	}
	args := append([]string{p.Binary, "-F", path}, targetFlags(t)...)
	var jumps []string
	for _, hop := range t.Via {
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
	if len(jumps) > 0 {
		args = append(args, "-J", strings.Join(jumps, ","))
	}
	if t.Hostname() != "" { // without a host, the caller is going to name a jump host
		args = append(args, settingFlags(p.Resolver.Arguments)...)
	}
	return args, nil
}
