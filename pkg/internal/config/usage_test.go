package config_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Settings reach the other packages by being copied into their options, where one
// is easily forgotten, and would then be accepted and have no effect.
func TestEveryKeyIsRead(t *testing.T) {
	t.Parallel()
	readers := []string{".", "../inventory", "../groups", "../../cluster"}
	args := append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, readers...)
	listing, err := exec.CommandContext(t.Context(), "go", args...).Output()
	require.NoError(t, err)
	compiled := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		compiled[path] = file
	}
	files := token.NewFileSet()
	checker := types.Config{Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})}

	// A field is known by its place, which is the same in source and in compiled form.
	placeOf := func(field types.Object) string {
		at := files.Position(field.Pos())
		return (token.Position{Filename: filepath.Base(at.Filename), Line: at.Line}).String() + " " + field.Name()
	}
	unread := map[string]string{}
	for _, dir := range readers {
		paths, err := filepath.Glob(dir + "/*.go")
		require.NoError(t, err)
		var sources []*ast.File
		for _, path := range slices.DeleteFunc(paths, func(path string) bool {
			return strings.HasSuffix(path, "_test.go")
		}) {
			source, err := parser.ParseFile(files, path, nil, 0)
			require.NoError(t, err)
			sources = append(sources, source)
		}
		info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
		checked, err := checker.Check(dir, files, sources, info)
		require.NoError(t, err)
		for _, name := range checked.Scope().Names() {
			if fields, ok := checked.Scope().Lookup(name).Type().Underlying().(*types.Struct); ok && dir == "." {
				for i := range fields.NumFields() {
					if key := reflect.StructTag(fields.Tag(i)).Get("key"); key != "" {
						unread[placeOf(fields.Field(i))] = name + "." + key
					}
				}
			}
		}
		for _, used := range info.Uses {
			delete(unread, placeOf(used))
		}
	}
	var keys []string
	for _, key := range unread {
		keys = append(keys, key)
	}
	assert.ElementsMatch(t, []string{
		"Metadata.description", "Role.description", // for whoever reads the file
		"Secret.sops",                   // checked on the bytes that sops gets
		"Services.http", "Service.role", // names a role, and doctor logs in to every role
	}, keys)
}
