package slurm

import (
	"context"
	"path"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// findConf prints the clients' version and then the path of their slurm.conf. The
// clients do not tell the path that was built into them. So it looks beside their
// installation, in the distributions' directories, and where a site with no
// configuration files keeps its copy.
const findConf = `scontrol --version || echo
if [ -n "$SLURM_CONF" ]; then echo "$SLURM_CONF"; exit; fi
program=$(readlink -f "$(command -v scontrol)")
prefix=${program%/bin/*}
for dir in "$prefix/etc" "$prefix/etc/slurm" /etc/slurm /etc/slurm-llnl /run/slurm/conf; do
	if [ -e "$dir/slurm.conf" ]; then echo "$dir/slurm.conf"; exit; fi
done
echo 'none was found; set SLURM_CONF' >&2
exit 1`

// maxIncludeDepth ends a chain of files that include each other.
const maxIncludeDepth = 16

// fileConfig reads the settings from slurm.conf on the client's host.
func (c *Client) fileConfig(ctx context.Context) (Config, error) {
	conf, err := c.readConf(ctx)
	if err != nil {
		return Config{}, err
	}
	config := newConfig(conf.version, conf.settings, conf.partitions)
	config.File = conf.path
	return config, nil
}

// readConf finds slurm.conf on the client's host, and reads it with the files that it includes.
func (c *Client) readConf(ctx context.Context) (*confReader, error) {
	output, err := c.run(ctx, "sh", "-c", findConf)
	if err != nil {
		return nil, err
	}
	version, file, _ := strings.Cut(strings.TrimSuffix(output, "\n"), "\n")
	conf := &confReader{client: c, path: file, version: findVersion(version), settings: report.Settings{}}
	if err := conf.read(ctx, file, 0); err != nil {
		return nil, err
	}
	if conf.settings.Get("ClusterName") == "" {
		return nil, fault.Errorf(fault.Failed, "%s has no ClusterName", file)
	}
	return conf, nil
}

// A confReader collects the settings of slurm.conf and of the files that it includes.
type confReader struct {
	client     *Client
	path       string // of slurm.conf
	version    Version
	settings   report.Settings
	partitions []report.Settings
}

// read collects the settings of one file. depth counts the Include lines that led to the file.
func (r *confReader) read(ctx context.Context, file string, depth int) error {
	if depth > maxIncludeDepth {
		return fault.Errorf(fault.Failed, "the files that include %s form a loop", file)
	}
	text, err := r.client.run(ctx, "env", "LC_ALL=C", "cat", "--", file)
	if err != nil {
		return err
	}
	for _, line := range report.ConfLines(text) {
		words := strings.Fields(line)
		if !strings.EqualFold(words[0], "Include") || len(words) == 1 {
			r.add(line)
			continue
		}
		// Slurm replaces %c by the cluster's name.
		included := strings.ReplaceAll(words[1], "%c", strings.ToLower(r.settings.Get("ClusterName")))
		if err := r.include(ctx, file, included, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// include reads a file that another names. Newer releases look for a relative name
// beside slurm.conf, and older ones beside the file that names it.
func (r *confReader) include(ctx context.Context, from, name string, depth int) error {
	if path.IsAbs(name) {
		return r.read(ctx, name, depth)
	}
	err := r.read(ctx, path.Join(path.Dir(r.path), name), depth)
	if failedWith(err, "No such file") && path.Dir(from) != path.Dir(r.path) {
		return r.read(ctx, path.Join(path.Dir(from), name), depth)
	}
	return err
}

// add collects the settings of one line. The line of a partition is kept apart, because a
// partition may have a SuspendTime of its own.
func (r *confReader) add(line string) {
	pairs := report.Pairs(line)
	if pairs.Get("PartitionName") != "" {
		r.partitions = append(r.partitions, pairs)
		return
	}
	for key, values := range pairs {
		r.settings[key] = append(r.settings[key], values...)
	}
}
