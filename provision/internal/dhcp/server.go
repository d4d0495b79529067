// Package dhcp reads the configuration and the log of ISC dhcpd, Kea and dnsmasq.
//
// [Server.Load] fetches the files from the server's host and parses them into a [Host] for each
// declaration. The parsers do no I/O, and the names of their files begin with isc, kea and dnsmasq.
// An [Index] then matches the declarations to the nodes of the inventory.
package dhcp

import (
	"context"
	"encoding/json"
	"path"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Server is a DHCP server, and the way to its host. Its fields are described at provision.DHCP.
type Server struct {
	Runner     transport.Runner
	Target     transport.Target
	Timeout    time.Duration
	ConfigPath string
	LogPath    string
	Cache      func(fetch func() ([]byte, error)) ([]byte, error)
	Inventory  Inventory
}

// output runs a command on the server's host, and returns its stdout. An error names the program.
func (s Server) output(ctx context.Context, program string, command transport.Command) (string, error) {
	command.Timeout = s.Timeout
	out, err := transport.Output(ctx, s.Runner, s.Target, program, command)
	return string(out), err
}

func (s Server) root() string { return path.Clean(s.ConfigPath) }

const cacheVersion = 1

// A cacheEntry is what the cache stores.
type cacheEntry struct {
	Version int   `json:"v"`
	Files   Files `json:"files"`
}

// Load returns the files and what they declare, from the cache or from the server.
func (s Server) Load(ctx context.Context) (Files, *Config, error) {
	if s.Cache == nil {
		return s.loadFresh(ctx)
	}
	var files Files
	var fresh *Config
	stored, err := s.Cache(func() ([]byte, error) {
		var err error
		files, fresh, err = s.loadFresh(ctx)
		if err != nil { // a broken configuration is not cached, so that mending it shows at once
			return nil, err
		}
		return json.Marshal(cacheEntry{Version: cacheVersion, Files: files})
	})
	if err != nil {
		return nil, nil, err
	}
	if fresh != nil {
		return files, fresh, nil
	}
	if files, config, ok := s.parseCached(stored); ok {
		return files, config, nil
	}
	return s.loadFresh(ctx)
}

// parseCached reads what the cache has stored. It reports false if that is of no use.
func (s Server) parseCached(stored []byte) (Files, *Config, bool) {
	var entry cacheEntry
	if err := json.Unmarshal(stored, &entry); err != nil || entry.Version != cacheVersion {
		return nil, nil, false
	}
	config, err := parse(entry.Files, s.root())
	return entry.Files, config, err == nil
}

// loadFresh fetches the files from the server, and parses them.
func (s Server) loadFresh(ctx context.Context) (Files, *Config, error) {
	var fetchErr error
	files, err := gather(s.root(), func(paths []string) (Files, error) {
		fetched, err := s.fetch(ctx, paths)
		fetchErr = err
		return fetched, err
	})
	if fetchErr != nil { // this keeps its class, since the configuration is not at fault
		return nil, nil, fetchErr
	}
	if err != nil {
		return nil, nil, s.badConfig(err)
	}
	config, err := parse(files, s.root())
	if err != nil {
		return nil, nil, s.badConfig(err)
	}
	return files, config, nil
}

func (s Server) badConfig(cause error) error {
	return fault.Errorf(fault.Failed, "the DHCP configuration on %s: %w", s.Target.Hostname(), cause)
}

// loadIndex loads the configuration, and matches it to the inventory.
func (s Server) loadIndex(ctx context.Context) (*Index, error) {
	_, config, err := s.Load(ctx)
	if err != nil {
		return nil, err
	}
	return NewIndex(config.Hosts, s.Inventory), nil
}
