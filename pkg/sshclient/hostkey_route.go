package sshclient

import (
	"cmp"
	"context"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// keyRoute returns the route to a host's ssh port. Where only OpenSSH understands the
// settings, keyRoute asks the ssh program for them. The result may then have a proxy:
// a shell command whose streams are the connection.
func (c *Client) keyRoute(ctx context.Context, t transport.Target) (rt *route.Route, proxy string, err error) {
	rt, err = c.route(t)
	if err != nil {
		return nil, "", err
	}
	if rt.NeedsOpenSSH == "" {
		return rt, "", nil
	}
	if c.options.Transport == Native {
		return nil, "", onlyNativeError(rt.NeedsOpenSSH)
	}
	settings, err := c.effectiveSettings(ctx, t)
	if err != nil {
		return nil, "", err
	}
	rt, err = c.routes.Resolve(c.withSettings(t, settings))
	if err != nil {
		return nil, "", err
	}
	switch {
	case len(t.Via) > 0: // the target's own jump hosts win over any proxy
		return rt, "", nil
	case settings["proxyjump"] != "" && rt.Via == nil:
		proxy, err = c.jumpCommand(settings["proxyjump"], rt.Address())
		return rt, proxy, err
	}
	return rt, proxyCommand(rt, settings), nil
}

// withSettings returns the target with the host, port and key settings that ssh -G has printed.
func (c *Client) withSettings(t transport.Target, settings map[string]string) transport.Target {
	t.Port, _ = strconv.Atoi(settings["port"]) // 0 leaves the port to the files
	t.Options = map[string]string{"HostName": strings.ReplaceAll(settings["hostname"], "%", "%%")}
	if alias := settings["hostkeyalias"]; alias != "" {
		t.Options["HostKeyAlias"] = openssh.QuoteValue(alias)
	}
	if files := settings["userknownhostsfile"]; files != "" && !c.routes.Pinned() {
		t.Options["UserKnownHostsFile"] = files
	}
	return t
}

// proxyCommand returns the ProxyCommand that ssh -G has printed, with its tokens filled in.
func proxyCommand(rt *route.Route, settings map[string]string) string {
	tokens := strings.NewReplacer(
		"%%", "%",
		"%h", rt.Host,
		"%p", strconv.Itoa(rt.Port),
		"%r", settings["user"],
		"%n", rt.Target.Hostname(),
		"%k", cmp.Or(settings["hostkeyalias"], rt.Target.Hostname()),
	)
	return tokens.Replace(settings["proxycommand"])
}

// effectiveSettings returns what ssh -G prints, by keyword in lower case.
func (c *Client) effectiveSettings(ctx context.Context, t transport.Target) (map[string]string, error) {
	argv, err := c.openssh.Standalone(t)
	if err != nil {
		return nil, err
	}
	var stderr strings.Builder
	argv = append(argv, "-G", "--", t.Hostname())
	cmd := c.commandContext(ctx, argv...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "ssh -G: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	settings := map[string]string{}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		settings[keyword] = value
	}
	return settings, nil
}

// jumpCommand returns the proxy command that reaches address through a ProxyJump list.
func (c *Client) jumpCommand(jumps, address string) (string, error) {
	argv, err := c.openssh.Standalone(transport.Target{})
	if err != nil {
		return "", err
	}
	last := jumps
	if i := strings.LastIndexByte(jumps, ','); i >= 0 {
		argv = append(argv, "-J", jumps[:i])
		last = jumps[i+1:]
	}
	last = "ssh://" + strings.TrimPrefix(last, "ssh://") // only this form takes a port
	argv = append(argv, "-o", "BatchMode yes", "-W", address, "--", last)
	return transport.Quote(argv...), nil
}

// scan reads the host's keys through the proxy, through the route's jump host, or else directly.
func (c *Client) scan(ctx context.Context, rt *route.Route, proxy string) ([]ssh.PublicKey, error) {
	if proxy != "" {
		return c.native.Scan(ctx, rt, func(ctx context.Context) (net.Conn, error) {
			return c.startProxy(ctx, proxy), nil
		})
	}
	if rt.Via == nil {
		return c.native.Scan(ctx, rt, nil)
	}
	jump, err := c.connect(ctx, rt.Via, openssh.ManySessions)
	if err != nil {
		return nil, rt.Via.AsJump(err)
	}
	defer jump.Close()
	return c.native.Scan(ctx, rt, func(ctx context.Context) (net.Conn, error) {
		return jump.Forward(ctx, rt.Address())
	})
}

// startProxy runs a proxy command until ctx ends, and returns its streams as a connection.
func (c *Client) startProxy(ctx context.Context, command string) net.Conn {
	near, far := net.Pipe()
	cmd := c.commandContext(ctx, "/bin/sh", "-c", "exec "+command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	go func() {
		_, _ = transport.RunProcess(ctx, cmd, far, far, io.Discard) // the reader sees the end
		_ = far.Close()
	}()
	return near
}
