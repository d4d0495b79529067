package cluster

import (
	"context"
	"errors"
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
	Name    string
	Cluster string
	User    string
	// Current marks the context that [Open] would choose.
	Current bool
}

// ErrContextNotStored marks the error of [PlanUseContext] when no file can take the choice.
var ErrContextNotStored = errors.New("the current context cannot be stored")

// Contexts lists the contexts in the order in which they are written. With no
// Config document, each Cluster document is a context.
func Contexts(ctx context.Context, o Options) ([]Context, error) {
	store, err := o.loadContexts(ctx)
	if err != nil {
		return nil, err
	}
	current, _ := store.Choose(o.request().ContextName(), new(config.Problems))
	contexts := make([]Context, len(store.Contexts))
	for i, each := range store.Contexts {
		contexts[i] = Context{
			Name:    each.Name,
			Cluster: each.Cluster,
			User:    each.User,
			Current: each.Name == current.Name,
		}
	}
	return contexts, nil
}

// loadContexts reads the configuration without choosing a context. It therefore
// works while no context is current, or the current one is missing.
func (o Options) loadContexts(ctx context.Context) (*config.Store, error) {
	return stalled.Do(ctx, func() (*config.Store, error) {
		store := config.Load(ctx, o.request().Places(), o.getenv, o.cache())
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := store.OtherProblems().Err(); err != nil {
			return nil, err
		}
		return store, requireConfiguration(store)
	})
}

// PlanUseContext plans to make a context the current one, by changing that one line.
// Where there is no Config, or the searched one cannot be written, a new file holds
// the choice. The result is the file's path.
func PlanUseContext(ctx context.Context, o Options, name string) (*change.Plan[string], error) {
	store, err := o.loadContexts(ctx)
	if err != nil {
		return nil, err
	}
	if names := store.ContextNames(); !slices.Contains(names, name) {
		return nil, usagef("no context is named %q%s", name, config.Suggest(name, names))
	}
	path, err := o.currentContextFile(store)
	if err != nil {
		return nil, err
	}

	choice := contextChoice{path: path, name: name}
	work := change.Work[string]{
		Actions: []change.Action{{Via: path, Text: "currentContext: " + name}},
		Do:      choice.write,
	}
	if variable := o.getenv("CLUSTERCTL_CONTEXT"); variable != "" && variable != name {
		work.Notes = []string{fmt.Sprintf("CLUSTERCTL_CONTEXT is %s, and wins until you unset it", variable)}
	}
	old, _ := os.ReadFile(path) // it has just been read, or is to be made
	_, refusal := choice.edit(old)
	return planLocally(ctx, o, "switch to the context "+name, work, refusal)
}

// A contextChoice is the name of a context, and the file that is to make it current.
type contextChoice struct {
	path string
	name string
}

// edit returns the file's new text.
func (c contextChoice) edit(old []byte) ([]byte, error) {
	if len(old) == 0 {
		return []byte(config.CurrentDocument(c.name)), nil
	}
	text, err := config.SetCurrent(string(old), c.name)
	if err != nil {
		return nil, usagef("%s: %w", c.path, err)
	}
	return []byte(text), nil
}

// write stores the choice, and returns the file's path.
func (c contextChoice) write(ctx context.Context) (string, error) {
	if err := os.MkdirAll(filepath.Dir(c.path), documentDirMode); err != nil {
		return "", fault.Wrap(fault.Usage, err)
	}
	if err := statefile.Update(ctx, c.path, documentMode, c.edit); err != nil {
		return "", fault.Wrap(fault.Usage, err)
	}
	return c.path, nil
}

// currentContextFile returns the file that is to say which context is current.
func (o Options) currentContextFile(store *config.Store) (string, error) {
	file := store.CurrentFile()
	if file != "" && isWritable(file) {
		return file, nil
	}
	dir := o.dirForNewDocument()
	if file == "" && dir == "" {
		err := usagef("there is no Config document, and no directory in which to add one")
		return "", fault.Mark(err, ErrContextNotStored)
	}
	// A new file beside the old one might be read first, and lose.
	if dir == "" || filepath.Dir(file) == filepath.Clean(dir) {
		return "", fault.Mark(usagef("%s cannot be written", file), ErrContextNotStored)
	}
	return filepath.Join(dir, "current-context.yaml"), nil
}

// dirForNewDocument returns the directory that is read last, or "" if the
// configuration's last path is no directory that can be written.
func (o Options) dirForNewDocument() string {
	paths := o.request().Places()
	if len(paths) == 0 {
		return config.UserDir(o.getenv)
	}
	last := paths[len(paths)-1]
	info, err := os.Stat(last)
	if err != nil || !info.IsDir() || !isWritable(last) {
		return ""
	}
	return last
}

func isWritable(path string) bool {
	return unix.Access(path, unix.W_OK) == nil
}
