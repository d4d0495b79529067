package cli_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/generated"
)

// Scripts and agents rely on the keys of results, so a change to one must show in review.
func TestGeneratedListOfJSONKeys(t *testing.T) {
	t.Parallel()
	var lines []string
	packages := listed(t, "GoFiles")
	for _, name := range []string{"command", "mcp", "view"} {
		for _, file := range packages["cli/internal/"+name] {
			parsed, err := parser.ParseFile(token.NewFileSet(), filepath.Join("internal", name, file), nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			lines = append(lines, jsonShapes(name, parsed)...)
		}
	}
	slices.Sort(lines)
	generated.Check(t, "../testdata/json.txt", strings.Join(lines, "\n")+"\n")
}

// jsonShapes gives a line for each struct that has JSON keys, under the name of the type
// or function around it. A ? marks a key that may be left out.
func jsonShapes(pkg string, file *ast.File) (lines []string) {
	owner := ""
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			owner = node.Name.Name
		case *ast.TypeSpec:
			owner = node.Name.Name
		case *ast.StructType:
			if keys, tagged := jsonKeys(node); tagged {
				lines = append(lines, pkg+"."+owner+": "+strings.Join(keys, " "))
			}
		}
		return true
	})
	return lines
}

func jsonKeys(shape *ast.StructType) (keys []string, tagged bool) {
	for _, field := range shape.Fields.List {
		var tag string
		if field.Tag != nil {
			tag = reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json")
		}
		switch key, options, _ := strings.Cut(tag, ","); {
		case key != "" && key != "-":
			tagged = true
			if options != "" {
				key += "?"
			}
			keys = append(keys, key)
		case tag == "" && field.Names == nil:
			keys = append(keys, "("+typeName(field.Type)+")")
		}
	}
	return keys, tagged
}
