package sshclient

import (
	"cmp"
	"context"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/native"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// keyRoute is the route to a host's ssh port. Where only OpenSSH understands the
// settings, it is asked what they come to, and may name a proxy: a shell command
// whose streams are the connection.
func (c *Client) keyRoute(ctx context.Context, t transport.Target) (_ *route.Route, proxy string, _ error) {
	rt, err := c.route(t)
	switch {
	case err != nil || rt.NeedsOpenSSH == "":
		return rt, "", err
	case c.options.Transport == Native:
		return nil, "", fault.Errorf(fault.Usage, "needs OpenSSH for %s, but ssh.transport is native; set it to auto", rt.NeedsOpenSSH)
	}
	said, err := c.effectiveSettings(ctx, t)
	if err != nil {
		return nil, "", err
	}
	t.Port, _ = strconv.Atoi(said["port"]) // 0 leaves it to the files
	t.Options = map[string]string{"HostName": strings.ReplaceAll(said["hostname"], "%", "%%")}
	if alias := said["hostkeyalias"]; alias != "" {
		t.Options["HostKeyAlias"] = openssh.QuoteValue(alias)
	}
	if files := said["userknownhostsfile"]; !c.routes.Pinned() && files != "" {
		t.Options["UserKnownHostsFile"] = files
	}
	rt, err = c.routes.Resolve(t)
	if err != nil || len(t.Via) > 0 {
		return rt, "", err
	}
	if jumps := said["proxyjump"]; jumps != "" && rt.Via == nil {
		proxy, err = c.jumpCommand(jumps, rt.Address())
		return rt, proxy, err
	}
	return rt, strings.NewReplacer("%%", "%", "%h", rt.Host, "%p", strconv.Itoa(rt.Port), "%r", said["user"],
		"%n", t.Hostname(), "%k", cmp.Or(said["hostkeyalias"], t.Hostname())).Replace(said["proxycommand"]), nil
}

// effectiveSettings returns what ssh -G prints, by keyword in lower case.
func (c *Client) effectiveSettings(ctx context.Context, t transport.Target) (map[string]string, error) {
	argv, err := c.openssh.Standalone(t, "")
	if err != nil {
		return nil, err
	}
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], append(argv[1:], "-G", "--", t.Hostname())...)
	cmd.Env = append([]string{}, c.options.Env...)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "ssh -G: %s", cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	settings := map[string]string{}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		settings[keyword] = value
	}
	return settings, nil
}

// jumpCommand is the proxy that a ProxyJump list stands for.
func (c *Client) jumpCommand(jumps, address string) (string, error) {
	argv, err := c.openssh.Standalone(transport.Target{}, "")
	if i := strings.LastIndexByte(jumps, ','); i >= 0 {
		argv = append(argv, "-J", jumps[:i])
		jumps = jumps[i+1:]
	}
	return transport.Quote(append(argv, "-o", "BatchMode yes", "-W", address, "--", "ssh://"+strings.TrimPrefix(jumps, "ssh://"))...), err
}

// opener is nil for a host that is dialled from here. The caller calls done.
func (c *Client) opener(ctx context.Context, rt *route.Route, proxy string) (_ native.Opener, done func(), _ error) {
	switch {
	case proxy != "":
		return func(ctx context.Context) (net.Conn, error) { return c.startProxy(ctx, proxy), nil }, func() {}, nil
	case rt.Via == nil:
		return nil, func() {}, nil
	}
	jump, err := c.connect(ctx, rt.Via, false)
	if err != nil {
		return nil, nil, rt.Via.AsJump(err)
	}
	return func(ctx context.Context) (net.Conn, error) { return jump.Forward(ctx, rt.Address()) }, jump.Close, nil
}

// startProxy runs a proxy until ctx ends.
func (c *Client) startProxy(ctx context.Context, command string) net.Conn {
	near, far := net.Pipe()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "exec "+command)
	cmd.Env = append([]string{}, c.options.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	go func() {
		_, _ = transport.RunProcess(ctx, cmd, far, far, io.Discard) // the reader sees the end
		_ = far.Close()
	}()
	return near
}
