package sshclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/textfile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// keyFile is the file that is written for a host.
func keyFile(rt *route.Route) (string, error) {
	paths := append(rt.Paths("userknownhostsfile", "~/.ssh/known_hosts"), "none")
	if info, err := os.Stat(paths[0]); len(paths) == 1 || err == nil && !info.Mode().IsRegular() {
		return "", fault.Errorf(fault.Usage, "host keys cannot be kept in %s; set ssh.knownHostsFile to a file", paths[0])
	}
	return paths[0], nil
}

// A KeyLine is a line of a known hosts file.
type KeyLine struct {
	Number int
	Marker string   // @cert-authority, @revoked or nothing
	Hosts  []string // names and patterns; nil if hashed
	HostKey
}

// ListKeys returns the file that the client writes, and its keys. That is
// [Options.KnownHostsFile], or else the user's first known hosts file. Damaged
// lines go to [Options.Note].
func (c *Client) ListKeys() (path string, _ []KeyLine, _ error) {
	rt, err := c.route(transport.Target{Name: "any.invalid"}) // for what applies to every host
	if err != nil {
		return "", nil, err
	}
	path, file, err := c.loadKeyFile(rt)
	if err != nil {
		return "", nil, err
	}
	return path, keyLines(file.Entries), nil
}

// ListKeysOf is [Client.ListKeys] for the lines that apply to one host, hashed ones
// and patterns included. It connects to nothing.
func (c *Client) ListKeysOf(ctx context.Context, t transport.Target) ([]KeyLine, error) {
	rt, _, err := c.keyRoute(ctx, t)
	if err != nil {
		return nil, err
	}
	_, file, err := c.loadKeyFile(rt)
	if err != nil {
		return nil, err
	}
	return keyLines(file.Find(rt.KeyName())), nil
}

func keyLines(entries []knownhosts.Entry) []KeyLine {
	lines := make([]KeyLine, len(entries))
	for i, e := range entries {
		lines[i] = KeyLine{
			Number:  e.Line,
			Marker:  string(e.Marker),
			Hosts:   slices.Clone(e.Hosts),
			HostKey: hostKeyOnLine(knownhosts.Key{Type: e.Type, Wire: e.Key}),
		}
	}
	return lines
}

func (c *Client) loadKeyFile(rt *route.Route) (string, *knownhosts.File, error) {
	path, err := keyFile(rt)
	if err != nil {
		return "", nil, err
	}
	file, err := c.native.KnownHosts.Load(path)
	return path, file, err
}

// RecordedKeys returns the keys that [Client.ForgetKeys] would remove, and the
// file that holds them. It connects to nothing.
func (c *Client) RecordedKeys(ctx context.Context, t transport.Target) (_ HostKeys, path string, _ error) {
	rt, _, err := c.keyRoute(ctx, t)
	if err != nil {
		return HostKeys{}, "", err
	}
	path, file, err := c.loadKeyFile(rt)
	if err != nil {
		return HostKeys{}, "", err
	}
	keys := HostKeys{Name: rt.KeyName(), route: rt}
	for _, e := range file.Own(keys.Name) {
		keys.Keys = append(keys.Keys, hostKeyOnLine(e.KeyOf(keys.Name)))
	}
	return keys, path, nil
}

// ForgetKeys removes the targets' keys in one rewrite. Patterns, authorities and
// revocations stay, as do the other hosts of a line. It returns what it removed
// for each target, in their order; [Client.RecordKeys] puts any of that back.
//
// It asks nobody, and knows no protected hosts.
func (c *Client) ForgetKeys(ctx context.Context, targets ...transport.Target) ([]HostKeys, error) {
	hosts := make([]HostKeys, len(targets))
	for i, t := range targets {
		rt, _, err := c.keyRoute(ctx, t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.Hostname(), err)
		}
		hosts[i] = HostKeys{Name: rt.KeyName(), route: rt}
	}
	return c.replaceKeys(ctx, hosts)
}

// RecordKeys makes these the hosts' keys, in one rewrite. A host with no keys is
// passed over. So is one with a revoked key, and that is an error once the others
// are written.
//
// It asks nobody, and knows no protected hosts.
func (c *Client) RecordKeys(ctx context.Context, hosts ...HostKeys) error {
	var accepted []HostKeys
	var refusals []error
	for _, host := range hosts {
		if len(host.Keys) == 0 {
			continue
		}
		switch verdict, err := c.JudgeKeys(host); {
		case err != nil:
			return err
		case verdict == KeyRevoked:
			refusals = append(refusals, fault.Errorf(fault.Failed, "%s has a revoked host key, which is never recorded", host.Name))
		default:
			accepted = append(accepted, host)
		}
	}
	_, err := c.replaceKeys(ctx, accepted)
	return errors.Join(append(refusals, err)...)
}

// replaceKeys returns, for each host, the keys that went.
func (c *Client) replaceKeys(ctx context.Context, hosts []HostKeys) ([]HostKeys, error) {
	removed := make([]HostKeys, len(hosts))
	byFile := map[string][]int{}
	for i, host := range hosts {
		path, _, err := c.loadKeyFile(host.route) // which reports damaged lines
		if err != nil {
			return nil, err
		}
		removed[i] = HostKeys{Name: host.Name, route: host.route}
		if _, err := os.Stat(path); len(host.Keys) > 0 || !errors.Is(err, os.ErrNotExist) {
			byFile[path] = append(byFile[path], i)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		err := errors.Join(ctx.Err(), os.MkdirAll(filepath.Dir(path), 0o700))
		if err == nil {
			err = statefile.Update(ctx, path, 0o644, func(old []byte) ([]byte, error) {
				edit := c.native.KnownHosts.NewEdit(textfile.Clean(string(old)))
				for _, i := range byFile[path] {
					for _, line := range edit.Replace(hosts[i].route.KeyName(), c.linesOf(hosts[i])) {
						removed[i].Keys = append(removed[i].Keys, hostKeyOnLine(line))
					}
				}
				return []byte(edit.Text()), nil
			})
		}
		if err != nil {
			return removed, fault.Errorf(max(fault.Usage, fault.Of(err)), "the host key file cannot be rewritten: %w", err)
		}
	}
	return removed, nil
}

func (c *Client) linesOf(host HostKeys) []knownhosts.Key {
	// One user's setting does not decide the form of a site's file.
	hash := !c.routes.Pinned() && host.route.Enabled("hashknownhosts", false)
	lines := make([]knownhosts.Key, len(host.Keys))
	for i, key := range host.Keys {
		lines[i] = key.line
		lines[i].Hashed = key.line.Hashed || hash
	}
	return lines
}
