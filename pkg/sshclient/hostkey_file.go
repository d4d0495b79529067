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

// keyFile returns the known hosts file that is written for a host.
func keyFile(rt *route.Route) (string, error) {
	refuse := func(path string) error {
		return fault.Errorf(fault.Usage, "host keys cannot be kept in %s; set ssh.knownHostsFile to a file", path)
	}
	paths := rt.Paths("userknownhostsfile", "~/.ssh/known_hosts")
	if len(paths) == 0 {
		return "", refuse("none")
	}
	info, err := os.Stat(paths[0])
	if err == nil && !info.Mode().IsRegular() {
		return "", refuse(paths[0])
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
func (c *Client) ListKeys() (path string, lines []KeyLine, err error) {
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

// ListKeysOf is [Client.ListKeys] for the lines that apply to one host, hashed lines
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

// loadKeyFile returns the path and the content of the host's keyFile.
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
func (c *Client) RecordedKeys(ctx context.Context, t transport.Target) (keys HostKeys, path string, err error) {
	rt, _, err := c.keyRoute(ctx, t)
	if err != nil {
		return HostKeys{}, "", err
	}
	path, file, err := c.loadKeyFile(rt)
	if err != nil {
		return HostKeys{}, "", err
	}
	keys = HostKeys{Name: rt.KeyName(), route: rt}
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
// passed over. A host with a revoked key is passed over too, and is an error once
// the other hosts are written.
//
// It asks nobody, and knows no protected hosts.
func (c *Client) RecordKeys(ctx context.Context, hosts ...HostKeys) error {
	var accepted []HostKeys
	var refusals []error
	for _, host := range hosts {
		if len(host.Keys) == 0 {
			continue
		}
		verdict, err := c.JudgeKeys(host)
		if err != nil {
			return err
		}
		if verdict == KeyRevoked {
			refusal := fault.Errorf(fault.Failed, "%s has a revoked host key, which is never recorded", host.Name)
			refusals = append(refusals, refusal)
			continue
		}
		accepted = append(accepted, host)
	}
	_, err := c.replaceKeys(ctx, accepted)
	return errors.Join(append(refusals, err)...)
}

// replaceKeys makes these the hosts' keys, with one rewrite of each file. It returns,
// for each host, the keys that it has removed.
func (c *Client) replaceKeys(ctx context.Context, hosts []HostKeys) ([]HostKeys, error) {
	removed := make([]HostKeys, len(hosts))
	byFile := map[string][]int{} // indexes into hosts
	for i, host := range hosts {
		path, _, err := c.loadKeyFile(host.route) // loading reports damaged lines
		if err != nil {
			return nil, err
		}
		removed[i] = HostKeys{Name: host.Name, route: host.route}
		_, err = os.Stat(path)
		if len(host.Keys) == 0 && errors.Is(err, os.ErrNotExist) {
			continue // no file is made only to remove keys from it
		}
		byFile[path] = append(byFile[path], i)
	}

	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		err := c.editKeyFile(ctx, path, func(edit *knownhosts.Edit) {
			for _, i := range byFile[path] {
				for _, line := range edit.Replace(hosts[i].route.KeyName(), c.linesOf(hosts[i])) {
					removed[i].Keys = append(removed[i].Keys, hostKeyOnLine(line))
				}
			}
		})
		if err != nil {
			class := max(fault.Usage, fault.Of(err)) // an interrupt stays an interrupt
			return removed, fault.Errorf(class, "the host key file cannot be rewritten: %w", err)
		}
	}
	return removed, nil
}

// editKeyFile rewrites a known hosts file under its lock, and makes the file if it is missing.
func (c *Client) editKeyFile(ctx context.Context, path string, apply func(*knownhosts.Edit)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return statefile.Update(ctx, path, 0o644, func(old []byte) ([]byte, error) {
		edit := c.native.KnownHosts.NewEdit(textfile.Clean(string(old)))
		apply(edit)
		return []byte(edit.Text()), nil
	})
}

// linesOf returns a host's keys as they are to be written.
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
