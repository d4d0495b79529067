package config

import (
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// pathBase says where relative paths start.
type pathBase struct{ site, home string }

func (b *pathBase) absolute(v *yamltree.Value) string {
	path := v.Text
	switch rest, inHome := strings.CutPrefix(path, "~/"); {
	case inHome && b.home == "":
		return path
	case inHome:
		path = filepath.Join(b.home, rest)
	case !filepath.IsAbs(path) && v.Line > 0 && b.site != "":
		path = filepath.Join(b.site, path)
	case !filepath.IsAbs(path) && v.Line > 0:
		path = filepath.Join(filepath.Dir(v.File), path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
