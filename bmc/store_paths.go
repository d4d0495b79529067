package bmc

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
)

// A pathStore keeps the discovered paths by address. See [store] for the methods.
type pathStore interface {
	get(address string) (string, error)
	put(address, path string)
	save(ctx context.Context, rule conflictRule) error
	remove(ctx context.Context, addresses []string) (map[string]string, error)
}

// teamPaths is the [pathStore] of a team. A wrong path only costs a request, so the newest
// holds, and the private file stands in for the team's directory without a word.
type teamPaths struct {
	team     *teamStore
	private  *store
	readOnly bool

	mu sync.Mutex
	// found are the paths that this process has discovered, and unsaved those of them yet to be stored.
	found   map[string]string
	unsaved map[string]string
}

func newPathStore(o Options) pathStore {
	private := newStore(o.Redfish.SystemFile, "systems", o.Redfish.ReadOnly)
	team := o.Redfish.Team
	if team.Dir == nil {
		return private
	}
	p := &teamPaths{
		team:     newTeamStore(team.Dir.Sub("bmc-systems"), team.Operator),
		private:  private,
		readOnly: o.Redfish.ReadOnly,
		found:    map[string]string{},
		unsaved:  map[string]string{},
	}
	_ = p.team.reload(context.Background())
	return p
}

func (p *teamPaths) get(address string) (string, error) {
	p.mu.Lock()
	found := p.found[address]
	p.mu.Unlock()
	if found != "" {
		return found, nil
	}
	entries, _ := p.team.lookUp(address)
	entries = slices.DeleteFunc(entries, func(e teamEntry) bool { return !isRedfishPath(e.Value) })
	if len(entries) == 0 {
		return p.private.get(address)
	}
	return slices.MaxFunc(entries, func(a, b teamEntry) int { return a.time.Compare(b.time) }).Value, nil
}

// isRedfishPath reports whether what a colleague has stored leads nowhere but into the BMC's own tree.
func isRedfishPath(text string) bool {
	return strings.HasPrefix(text, "/redfish/") && path.Clean(text) == strings.TrimSuffix(text, "/")
}

// put keeps a layout private. It decides what a health leaves out, so a colleague's is not trusted.
func (p *teamPaths) put(address, path string) {
	if !isRedfishPath(path) {
		p.private.put(address, path)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.found[address] = path
	p.unsaved[address] = path
}

func (p *teamPaths) save(ctx context.Context, rule conflictRule) error {
	p.mu.Lock()
	paths := p.unsaved
	p.unsaved = map[string]string{}
	p.mu.Unlock()
	if !p.readOnly && len(paths) > 0 && p.team.write(ctx, teamLine{BMCs: paths}) != nil {
		for address, path := range paths {
			p.private.put(address, path)
		}
	}
	return p.private.save(ctx, rule)
}

func (p *teamPaths) remove(ctx context.Context, addresses []string) (map[string]string, error) {
	teamErr := p.team.reload(ctx)
	var line teamLine
	removed := map[string]string{}
	for _, address := range addresses {
		removed[address], _ = p.get(address) // a damaged file has no path
		entries, _ := p.team.lookUp(address)
		for _, entry := range entries {
			line.Forget = append(line.Forget, entry.teamValue)
		}
		p.mu.Lock()
		delete(p.found, address)
		delete(p.unsaved, address)
		p.mu.Unlock()
	}
	if len(line.Forget) > 0 && !p.readOnly {
		teamErr = p.team.write(ctx, line)
	}
	return removed, errors.Join(teamErr, removeIfPresent(ctx, p.private, addresses))
}
