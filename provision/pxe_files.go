package provision

import (
	"cmp"
	"context"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (p *PXE) bootDir() string { return path.Clean(cmp.Or(p.BootDir, p.Root)) }

// Resolve returns the absolute path of a boot file.
func (p *PXE) Resolve(file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(p.bootDir(), file)
}

// listScript prints the files under $1, with a NUL after each. It passes over dot files, of which
// a checkout is full, and over links to directories, which may loop.
const listScript = `walk() {
	for f in "$1"/*; do
		if [ -f "$f" ]; then printf '%s\0' "$f"; elif [ -d "$f" ] && [ ! -L "$f" ]; then walk "$f"; fi
	done
}
ls "$1/" >/dev/null && walk "$1"`

// Files lists the boot files under BootDir, sorted.
func (p *PXE) Files(ctx context.Context) ([]string, error) {
	out, err := p.remote().Output(ctx, "ls", transport.Script(listScript, p.bootDir()))
	if err != nil {
		return nil, err
	}
	files := strings.Split(out, "\x00")
	files = slices.DeleteFunc(files, func(file string) bool { return file == "" || p.isNodeLink(file) })
	slices.Sort(files)
	return files, nil
}

// isNodeLink reports whether a path is that of a node's link, and so of no boot file.
func (p *PXE) isNodeLink(file string) bool {
	name := strings.TrimSuffix(path.Base(file), p.StaticSuffix)
	_, err := netip.ParseAddr(name)
	return err == nil && path.Dir(file) == p.root()
}

// Log returns the last lines of the service's log.
func (p *PXE) Log(ctx context.Context, lines int) ([]string, error) {
	if p.LogPath == "" {
		return nil, fault.Errorf(fault.Usage, "services.pxesrv.logPath is not set")
	}
	tail := transport.Command{Argv: []string{"tail", "-n", strconv.Itoa(lines), p.LogPath}}
	return p.outputLines(ctx, "tail", tail)
}

// PlanSync plans to pull the checkout of the boot files. It never merges, since a
// conflict marker in a boot file would be served. The result is what git printed.
func (p *PXE) PlanSync(ctx context.Context, gate change.Gate) (*change.Plan[[]string], error) {
	if p.RepoDir == "" {
		return nil, fault.Errorf(fault.Usage, "services.pxesrv.repoPath is not set")
	}
	request := change.Request{Verb: "update the boot files", AllowEmpty: true}
	return change.Prepare(ctx, gate, request, p.syncWork)
}

func (p *PXE) syncWork(ctx context.Context, _ nodeset.Set) (change.Work[[]string], error) {
	listing, err := p.remote().Stat(ctx, p.RepoDir)
	if err != nil {
		return change.Work[[]string]{}, err
	}
	if err := listing.CheckWritable(p.RepoDir, "services.pxesrv.repoPath"); err != nil {
		return change.Work[[]string]{}, err
	}
	// The pull has no time limit. If it were killed, it would leave its lock and half a checkout.
	pull := transport.Command{Argv: []string{"git", "-C", p.RepoDir, "pull", "--ff-only"}, RunToEnd: true}
	return change.Work[[]string]{
		Actions: []change.Action{{Via: p.via(), Text: transport.Quote(pull.Argv...)}},
		Do: func(ctx context.Context) ([]string, error) {
			out, err := transport.Output(ctx, p.Runner, p.Target, "git", pull)
			return splitLines(string(out)), err
		},
	}, nil
}
