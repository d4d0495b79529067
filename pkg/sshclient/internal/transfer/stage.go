package transfer

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A stage is a temporary directory in which items are written before they are renamed
// into the directory that holds it. Only the account can enter it.
type stage struct {
	path       string
	first      *item           // is named if the stage cannot be made
	names      map[string]bool // that items have in it
	nextNumber int
}

// place returns the path in the stage for an item. A file that replaces another gets that
// file's name if it can, so that one cp copies the attributes of many. Other items get numbers.
func (s *stage) place(it *item) string {
	name := ""
	if it.old != nil {
		name = path.Base(it.dest)
	}
	for name == "" || s.names[name] {
		name = strconv.Itoa(s.nextNumber)
		s.nextNumber++
	}
	s.names[name] = true
	return s.path + "/" + name
}

// planStages decides where each item is written. A new directory is staged whole, so
// that one rename brings it and its content into view.
func (u *uploadRun) planStages(items []*item) {
	for _, it := range items {
		isOverwritten := it.old != nil && u.InPlace && !it.IsLink()
		switch {
		case it.sameContent, isOverwritten:
			it.staged = it.dest
		case it.inNewDirectory():
			it.staged = it.parent.staged + "/" + it.Name
		default:
			dir := dirOf(it.dest)
			if u.stages[dir] == nil {
				u.stages[dir] = &stage{path: dir + staging.NewName(), first: it, names: map[string]bool{}}
			}
			it.staged = u.stages[dir].place(it)
		}
	}
}

func (u *uploadRun) allStages() []*stage { return slices.Collect(maps.Values(u.stages)) }

// makeStages makes the stages, and in them the items that are directories, one level at a time.
func (u *uploadRun) makeStages(ctx context.Context, items []*item) error {
	if err := inParallel(ctx, u.allStages(), u.makeStage); err != nil {
		return err
	}
	for _, level := range directoriesByDepth(items) {
		if err := inParallel(ctx, level, u.makeDirectory); err != nil {
			return err
		}
	}
	return nil
}

// directoriesByDepth returns a list of the directories for each depth, from the top down.
func directoriesByDepth(items []*item) [][]*item {
	var levels [][]*item
	for _, it := range items {
		if !it.Info.IsDir() {
			continue
		}
		for len(levels) <= it.depth {
			levels = append(levels, nil)
		}
		levels[it.depth] = append(levels[it.depth], it)
	}
	return levels
}

func (u *uploadRun) makeStage(s *stage) error {
	dest := s.first.dest
	var parent fs.FileInfo
	lookAtParent := func() (err error) {
		parent, err = u.Stat(dirOf(s.path))
		return err
	}
	err, parentErr := together(func() error { return u.mkdir(s.path) }, lookAtParent)
	if err != nil && s.first.old != nil {
		return fault.Mark(hostError("replace", dest, err), transport.ErrDirectoryNotWritable)
	}
	if err := cmp.Or(err, parentErr); err != nil {
		return hostError("write", dest, err)
	}
	setgid := parent.Mode() & fs.ModeSetgid // passes the directory's group on to the files
	return hostError("write", dest, u.Chmod(s.path, 0o700|setgid))
}

// makeDirectory makes a staged directory. To others it is no more open than it will be.
// Its owner may write it for now, as its content and its rename need.
func (u *uploadRun) makeDirectory(it *item) error {
	if err := u.mkdir(it.staged); err != nil {
		return hostError("make", it.dest, err)
	}
	return hostError("make", it.dest, u.setDirectoryMode(it.staged, u.wantedMode(it)|0o700))
}

// mkdir makes a directory. Leftovers may be what fills the disk, so it tries again without them.
func (u *uploadRun) mkdir(dir string) error {
	err := u.Mkdir(dir)
	if !isUnexplained(err) {
		return err
	}
	u.removeLeftovers()
	return u.Mkdir(dir)
}

// removeStages removes the stages with their content, also after an interrupt.
// What it cannot remove is left to the next copy.
func (u *uploadRun) removeStages(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	var notEmpty collection[string]
	_ = inParallel(ctx, u.allStages(), func(s *stage) error {
		if u.RemoveDirectory(s.path) != nil {
			notEmpty.add(s.path)
		}
		return nil
	})
	u.removeTrees(ctx, notEmpty.items)
	for _, s := range u.stages {
		staging.Release(path.Base(s.path))
	}
}

// removeTrees removes the directories and as much of their content as it can, one level
// at a time. It follows no link.
func (u *uploadRun) removeTrees(ctx context.Context, dirs []string) {
	if len(dirs) == 0 {
		return
	}
	var files, subdirs collection[string]
	_ = openEach(ctx, dirs, func(dir string) error {
		if info, err := u.Lstat(dir); err != nil || !info.IsDir() {
			return nil
		}
		entries, _ := u.ReadDir(dir) // a part of the listing serves too
		for _, entry := range entries {
			if entry.IsDir() {
				subdirs.add(dir + "/" + entry.Name())
			} else {
				files.add(dir + "/" + entry.Name())
			}
		}
		return nil
	})
	u.removeTrees(ctx, subdirs.items)
	_ = inParallel(ctx, files.items, func(file string) error {
		_ = u.Remove(file)
		return nil
	})
	_ = inParallel(ctx, dirs, func(dir string) error {
		_ = u.RemoveDirectory(dir)
		return nil
	})
}
