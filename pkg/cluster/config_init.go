package cluster

import (
	"context"
	"os"
	"path/filepath"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// Documents hold no secret, and a site's documents are read by all its operators.
const (
	documentMode    = 0o644
	documentDirMode = 0o755
)

// NoteNotSearched is the note of [PlanInit] for a directory that [Open] would not read.
const NoteNotSearched = "this directory is not searched"

// A Starter describes a first configuration. Every field may be left out.
type Starter struct {
	// Dir must be empty or missing. It defaults to the one path of the [Options], or
	// else the user's own directory.
	Dir string
	// Site names the Site document: "site" unless given.
	Site string
	// Cluster names the Cluster document: "cluster" unless given.
	Cluster string
	// Domain completes the names of the nodes, and Login if that has no dot.
	Domain string
	// Login is the host of the role login: "login" unless given.
	Login string
	// User is the context's account.
	User string
}

// PlanInit plans to write a Config, a Site, a Cluster and an empty NodeInventory,
// with their JSON Schema for editors, all or none. The result is the files' paths.
func PlanInit(ctx context.Context, o Options, s Starter) (*change.Plan[[]string], error) {
	starter := config.Starter{
		Site:    s.Site,
		Cluster: s.Cluster,
		Domain:  s.Domain,
		Login:   s.Login,
		User:    s.User,
	}
	files, err := starter.Files()
	if err != nil {
		return nil, err
	}
	dir, err := o.initDir(s.Dir)
	if err != nil {
		return nil, err
	}

	var work change.Work[[]string]
	for _, file := range files {
		work.Actions = append(work.Actions, change.Action{Text: filepath.Join(dir, file.Name)})
	}
	if !o.readsDir(dir) {
		work.Notes = []string{NoteNotSearched}
	}
	work.Do = func(context.Context) ([]string, error) {
		if err := config.CheckEmpty(dir, o.getenv); err != nil {
			return nil, err
		}
		written, err := writeAll(dir, files)
		return written, fault.Wrap(fault.Usage, err)
	}
	return planLocally(ctx, o, "write a configuration", work, config.CheckEmpty(dir, o.getenv))
}

// planLocally plans a change to the configuration itself, which has no site's gate
// to pass. If refusal is not nil, the plan is refused with that error.
func planLocally[T any](
	ctx context.Context, o Options, verb string, work change.Work[T], refusal error,
) (*change.Plan[T], error) {
	gate := change.Gate{DryRun: o.DryRun}
	request := change.Request{Verb: verb, AllowEmpty: true}
	return change.Prepare(ctx, gate, request, func(context.Context, nodeset.Set) (change.Work[T], error) {
		return work, refusal
	})
}

// initDir returns the directory for a first configuration, as [Starter.Dir] describes it.
func (o Options) initDir(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	paths := o.request().Places()
	if len(paths) > 1 {
		return "", usagef("the configuration has %d paths; name the directory to write to", len(paths))
	}
	if len(paths) == 1 {
		return paths[0], nil
	}
	own := config.UserDir(o.getenv)
	if own == "" {
		return "", usagef("neither HOME nor XDG_CONFIG_HOME is set; name the directory to write to")
	}
	return own, nil
}

// readsDir reports whether [Open] would read the directory with these options.
func (o Options) readsDir(dir string) bool {
	paths := o.request().Places()
	if len(paths) == 0 {
		paths = []string{config.SystemDir, config.UserDir(o.getenv)}
	}
	dir, _ = filepath.Abs(dir)
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		if path != "" && absolute == dir {
			return true
		}
	}
	return false
}

// writeAll writes the files and returns their paths. After a failure it removes
// what it has written, so that a second try finds the directory empty.
func writeAll(dir string, files []config.StarterFile) ([]string, error) {
	if err := os.MkdirAll(dir, documentDirMode); err != nil {
		return nil, err
	}
	var written []string
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if err := statefile.Replace(path, []byte(file.Text), documentMode); err != nil {
			for _, path := range written {
				_ = os.Remove(path) // the first error is the one to report
			}
			return nil, err
		}
		written = append(written, path)
	}
	return written, nil
}
