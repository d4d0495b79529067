package command

import (
	"context"
	"io/fs"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

type copyCommand struct {
	Paths     []string `arg:"" name:"path" help:"The sources, then the destination"`
	Download  bool     `help:"Fetch from the nodes; from several, into DEST/NODE/"`
	Recursive bool     `short:"R" help:"Copy directories too"`
	reachFlags
	Mode     nonBlank `placeholder:"MODE" help:"Give uploaded files this octal mode"`
	Owner    nonBlank `placeholder:"USER[:GROUP]" help:"Give what is uploaded this owner"`
	InPlace  bool     `help:"Write into existing files rather than replace them, which keeps hard links"`
	Timeout  timeout  `placeholder:"D" help:"End a node's transfer after this long (default: only when it stalls)"`
	Template bool     `help:"Fill in {name}, {host}, {address}, {bmc}, {rack}, {index} and {attr.NAME} in the paths, for each node"`
	Diff     bool     `help:"With --dry-run, show the changes to text files"`
	Confirm  bool     `help:"Ask first"`
}

func (*copyCommand) Usage() string { return "-n SET [flags] SOURCE... DEST" }

func (*copyCommand) Help() string {
	return `A file appears whole or not at all, and keeps the owner, mode, ACL and SELinux label of the one
it replaces. A file that is right already is not sent. --dry-run shows which files would change.
A file with other hard links is refused without --in-place. A download that has to leave something
out fetches the rest, names it and exits 1.`
}

func (*copyCommand) Examples() string {
	return `clusterctl copy -n @compute -r /etc/hosts /tmp/
clusterctl copy -n 'exe[1-2]' --download '/var/log/*' logs/
# What would change, line by line
clusterctl copy -n 'exe[1-4]' -r /etc/hosts /etc/ --dry-run --diff
clusterctl copy -n 'exe[1-2]' --download --template /var/log/boot.log 'logs/{rack}/{name}.log'`
}

func (c *copyCommand) Plan(ctx context.Context, s *session) (pending, error) {
	if len(c.Paths) < 2 {
		return pending{}, usagef("copy needs a source and a destination: clusterctl copy -n SET SOURCE... DEST")
	}
	if c.Download && (c.Mode != "" || c.Owner != "") {
		return pending{}, usagef("--mode and --owner are for uploads")
	}
	if c.Diff && !s.DryRun {
		return pending{}, usagef("nothing was sent: --diff shows what a dry run would change; give --dry-run too")
	}
	mode, err := parseMode(string(c.Mode))
	if err != nil {
		return pending{}, err
	}
	site, nodes, err := s.hosts(ctx, nil)
	if err != nil {
		return pending{}, err
	}
	s.notePlaceholders(c.Paths, c.Template)
	if c.Download {
		return c.planDownload(ctx, s, site, nodes)
	}
	return c.planUpload(ctx, s, site, nodes, mode)
}

func (c *copyCommand) sources() []string { return c.Paths[:len(c.Paths)-1] }

func (c *copyCommand) dest() string { return c.Paths[len(c.Paths)-1] }

func (c *copyCommand) copyAccess() cluster.Access {
	access := c.reach()
	access.Template = c.Template
	return access
}

func (c *copyCommand) options() fanout.Options {
	return fanout.Options{Timeout: time.Duration(c.Timeout)}
}

func (c *copyCommand) planUpload(
	ctx context.Context, s *session, site *cluster.Cluster, nodes nodeset.Set, mode *fs.FileMode,
) (pending, error) {
	upload := transport.Upload{
		Sources:   c.sources(),
		Dest:      c.dest(),
		Recursive: c.Recursive,
		InPlace:   c.InPlace,
		Diff:      c.Diff,
		Mode:      mode,
		Owner:     string(c.Owner),
	}
	plan, err := site.PlanUpload(ctx, nodes, c.copyAccess(), c.options(), upload)
	if err != nil {
		return pending{}, err
	}
	return c.pendingCopy(s, plan, func(ctx context.Context) (cluster.Transfers, error) {
		return site.CompareUpload(ctx, plan.Preview().Nodes, c.copyAccess(), c.options(), upload)
	})
}

func (c *copyCommand) planDownload(
	ctx context.Context, s *session, site *cluster.Cluster, nodes nodeset.Set,
) (pending, error) {
	download := transport.Download{
		Sources:   c.sources(),
		Dest:      c.dest(),
		Recursive: c.Recursive,
		InPlace:   c.InPlace,
		Diff:      c.Diff,
	}
	plan, err := site.PlanDownload(ctx, nodes, c.copyAccess(), c.options(), download)
	if err != nil {
		return pending{}, err
	}
	return c.pendingCopy(s, plan, func(ctx context.Context) (cluster.Transfers, error) {
		return site.CompareDownload(ctx, plan.Preview().Nodes, c.copyAccess(), c.options(), download)
	})
}

// pendingCopy makes the plan pending. A dry run calls compare to show what would change.
func (c *copyCommand) pendingCopy(
	s *session, plan *change.Plan[cluster.Transfers], compare func(context.Context) (cluster.Transfers, error),
) (pending, error) {
	p, err := planned(plan, nil, view.Transfers)
	p.unasked = !c.Confirm
	p.rehearse = rehearsal(s, compare, view.CopyChanges)
	return p, err
}

// specialModeBits maps the octal bits above the permissions to those of Go, which differ.
var specialModeBits = map[uint64]fs.FileMode{
	0o4000: fs.ModeSetuid,
	0o2000: fs.ModeSetgid,
	0o1000: fs.ModeSticky,
}

// parseMode reads the value of --mode. It returns nil if there is none.
func parseMode(text string) (*fs.FileMode, error) {
	if text == "" {
		return nil, nil
	}
	bits, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return nil, usagef("--mode %q is not an octal mode such as 0644", text)
	}
	mode := fs.FileMode(bits).Perm()
	for bit, special := range specialModeBits {
		if bits&bit != 0 {
			mode |= special
		}
	}
	return &mode, nil
}
