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

// Documents hold no secret, and a site's are read by all its operators.
const documentMode, documentDirMode = 0o644, 0o755

// A Starter describes a first configuration. Every field may be left out.
type Starter struct {
	// Dir must be empty or missing. It defaults to the one path of the [Options], or
	// else the user's own directory.
	Dir string
	// Site and Cluster name the documents: "site" and "cluster" unless given.
	Site, Cluster string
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
	files, err := config.Starter{Site: s.Site, Cluster: s.Cluster, Domain: s.Domain, Login: s.Login, User: s.User}.Files()
	if err != nil {
		return nil, err
	}
	dir, err := o.initDir(s.Dir)
	if err != nil {
		return nil, err
	}
	work := change.Work[[]string]{Do: func(context.Context) ([]string, error) {
		if err := config.CheckEmpty(dir, o.getenv); err != nil {
			return nil, err
		}
		written, err := writeAll(dir, files)
		return written, fault.Wrap(fault.Usage, err)
	}}
	for _, file := range files {
		work.Actions = append(work.Actions, change.Action{Text: filepath.Join(dir, file.Name)})
	}
	if !o.reads(dir) {
		work.Notes = []string{"this directory is not searched; name it with --config or CLUSTERCTL_CONFIG"}
	}
	return planLocally(ctx, o, "write a configuration", work, config.CheckEmpty(dir, o.getenv))
}

// planLocally is for a change to the configuration itself, which has no site's
// gate to pass.
func planLocally[T any](ctx context.Context, o Options, verb string, work change.Work[T], refusal error) (*change.Plan[T], error) {
	return change.Prepare(ctx, change.Gate{DryRun: o.DryRun}, change.Request{Verb: verb, AllowEmpty: true},
		func(context.Context, nodeset.Set) (change.Work[T], error) { return work, refusal })
}

func (o Options) initDir(given string) (string, error) {
	switch paths, own := o.request().Places(), config.UserDir(o.getenv); {
	case given != "":
		return given, nil
	case len(paths) == 1:
		return paths[0], nil
	case len(paths) > 1:
		return "", fault.Errorf(fault.Usage, "the configuration has %d paths; name the directory to write to", len(paths))
	case own == "":
		return "", fault.Errorf(fault.Usage, "neither HOME nor XDG_CONFIG_HOME is set; name the directory to write to")
	default:
		return own, nil
	}
}

// reads reports whether these options have the directory read.
func (o Options) reads(dir string) bool {
	paths := o.request().Places()
	if len(paths) == 0 {
		paths = []string{config.SystemDir, config.UserDir(o.getenv)}
	}
	dir, _ = filepath.Abs(dir)
	for _, path := range paths {
		if absolute, _ := filepath.Abs(path); path != "" && absolute == dir {
			return true
		}
	}
	return false
}

func writeAll(dir string, files []config.StarterFile) (written []string, _ error) {
	if err := os.MkdirAll(dir, documentDirMode); err != nil {
		return nil, err
	}
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if err := statefile.Replace(path, []byte(file.Text), documentMode); err != nil {
			for _, path := range written {
				_ = os.Remove(path) // so that a second try finds the directory empty
			}
			return nil, err
		}
		written = append(written, path)
	}
	return written, nil
}
