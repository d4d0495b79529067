package config

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// A pathBase says where relative paths start.
type pathBase struct {
	site string // the directory of the Site's file, if there is a Site
	home string
}

// absolute returns the path that a value names. A relative path in a file starts at
// the Site's directory, or without a Site at that file's. A relative path from a flag
// or a variable starts at the working directory.
func (b *pathBase) absolute(v *yamltree.Value) string {
	path := v.Text
	rest, inHome := strings.CutPrefix(path, "~/")
	fromFile := v.Line > 0
	switch {
	case inHome && b.home == "":
		return path
	case inHome:
		path = filepath.Join(b.home, rest)
	case fromFile && !filepath.IsAbs(path):
		dir := cmp.Or(b.site, filepath.Dir(v.File))
		path = filepath.Join(dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
