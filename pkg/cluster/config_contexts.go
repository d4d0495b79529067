package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// ErrNoContext marks the error of a configuration that has several contexts, where
// neither currentContext nor [Options.Context] chooses one.
var ErrNoContext = config.ErrNoContext

// A Context is a cluster, and the account used on it.
type Context struct {
	Name, Cluster, User string
	// Current marks the one that [Open] would choose.
	Current bool
}

// loadContexts works while no context, or a missing one, is current.
func (o Options) loadContexts(ctx context.Context) (*config.Store, error) {
	return stalled.Do(ctx, func() (*config.Store, error) {
		store := config.Load(ctx, o.request().Places(), o.getenv, o.cache())
		return store, cmp.Or(ctx.Err(), store.OtherProblems().Err(), (&Cluster{store: store}).RequireSite())
	})
}

// Contexts lists them as they are written. With no Config, each Cluster is one.
func Contexts(ctx context.Context, o Options) ([]Context, error) {
	store, err := o.loadContexts(ctx)
	if err != nil {
		return nil, err
	}
	current, _ := store.Choose(o.request().ContextName(), new(config.Problems))
	contexts := make([]Context, len(store.Contexts))
	for i, c := range store.Contexts {
		contexts[i] = Context{c.Name, c.Cluster, c.User, c.Name == current.Name}
	}
	return contexts, nil
}

// PlanUseContext plans to make a context the current one, by changing that one line.
// Where there is no Config, or the searched one cannot be written, a new file holds
// the choice. The result is the file's path.
func PlanUseContext(ctx context.Context, o Options, name string) (*change.Plan[string], error) {
	store, err := o.loadContexts(ctx)
	if err != nil {
		return nil, err
	} else if !slices.Contains(store.ContextNames(), name) {
		return nil, fault.Errorf(fault.Usage, "no context is named %q%s", name, config.Suggest(name, store.ContextNames()))
	}
	path, err := o.currentFile(store)
	if err != nil {
		return nil, err
	}
	edit := func(old []byte) ([]byte, error) {
		if len(old) == 0 {
			return []byte(config.CurrentDocument(name)), nil
		}
		text, err := config.SetCurrent(string(old), name)
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "%s: %w", path, err)
		}
		return []byte(text), nil
	}
	work := change.Work[string]{Actions: []change.Action{{Via: path, Text: "currentContext: " + name}}, Do: func(ctx context.Context) (string, error) {
		err := os.MkdirAll(filepath.Dir(path), documentDirMode)
		if err == nil {
			err = statefile.Update(ctx, path, documentMode, edit)
		}
		if err != nil {
			return "", fault.Wrap(fault.Usage, err)
		}
		return path, nil
	}}
	if variable := o.getenv("CLUSTERCTL_CONTEXT"); variable != "" && variable != name {
		work.Notes = []string{fmt.Sprintf("CLUSTERCTL_CONTEXT is %s, and wins until you unset it", variable)}
	}
	old, _ := os.ReadFile(path) // it has just been read, or is to be made
	_, err = edit(old)
	return planLocally(ctx, o, "switch to the context "+name, work, err)
}

func (o Options) currentFile(store *config.Store) (string, error) {
	const otherwise = "choose a context with --context or CLUSTERCTL_CONTEXT"
	file, dir := store.CurrentFile(), config.UserDir(o.getenv)
	if paths := o.request().Places(); len(paths) > 0 {
		dir = paths[len(paths)-1]
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || unix.Access(dir, unix.W_OK) != nil {
			dir = ""
		}
	}
	switch {
	case file != "" && unix.Access(file, unix.W_OK) == nil:
		return file, nil
	case file == "" && dir == "":
		return "", fault.Errorf(fault.Usage, "there is no Config document, and no directory for one; add one, or %s", otherwise)
	case dir == "" || filepath.Dir(file) == filepath.Clean(dir): // a new file there might be read before it
		return "", fault.Errorf(fault.Usage, "%s cannot be written; %s", file, otherwise)
	}
	return filepath.Join(dir, "current-context.yaml"), nil
}
