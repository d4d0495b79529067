package cli_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/generated"
)

// Each exported name is a promise, so a change to one must show in review.
func TestGeneratedListOfExportedNames(t *testing.T) {
	t.Parallel()
	var lines []string
	for path, files := range listed(t, "GoFiles") {
		if slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		declared := declarations{}
		for _, name := range files {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", path, name), nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			if file.Name.Name != "main" {
				declared.addFile(file)
			}
		}
		for _, line := range declared.exported() {
			lines = append(lines, path+": "+line)
		}
	}
	slices.Sort(lines)
	generated.Check(t, "../testdata/api.txt", strings.Join(lines, "\n")+"\n")
}

// declarations are those of one package, by the type that they are members of,
// and under "" the rest.
type declarations map[string][]declaration

type declaration struct {
	kind, name, rest string
}

// exported gives a line for each name that another package can reach.
func (d declarations) exported() (lines []string) {
	for _, top := range d[""] {
		if ast.IsExported(top.name) {
			lines = append(append(lines, top.kind+" "+top.name+top.rest), d.members(top.name, top.name)...)
		}
	}
	return lines
}

// members includes those promoted from unexported types, which no other line shows.
func (d declarations) members(of, shownAs string) (lines []string) {
	for _, member := range d[of] {
		if ast.IsExported(member.name) {
			lines = append(lines, member.kind+" "+shownAs+"."+member.name+member.rest)
		} else if member.kind == "embedded" {
			lines = append(lines, d.members(member.name, shownAs)...)
		}
	}
	return lines
}

func (d declarations) add(owner, kind, name, rest string) {
	d[owner] = append(d[owner], declaration{kind, name, rest})
}

func (d declarations) addFile(file *ast.File) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				d.add("", "func", decl.Name.Name, signature(decl.Type))
			} else if receiver := decl.Recv.List[0].Type; strings.HasPrefix(source(receiver), "*") {
				d.add(typeName(receiver), "method", decl.Name.Name, signature(decl.Type)+", on a pointer")
			} else {
				d.add(typeName(receiver), "method", decl.Name.Name, signature(decl.Type))
			}
		case *ast.GenDecl:
			d.addGroup(decl)
		}
	}
}

func (d declarations) addGroup(group *ast.GenDecl) {
	var given *ast.ValueSpec // a constant with no value repeats the last that has one
	for index, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.addType(spec)
		case *ast.ValueSpec:
			if spec.Values != nil || group.Tok == token.VAR {
				given = spec
			}
			for i, name := range spec.Names {
				rest := ""
				if given.Type != nil {
					rest = " " + source(given.Type)
				}
				if i < len(given.Values) {
					rest += " = " + strings.ReplaceAll(source(given.Values[i]), "iota", fmt.Sprint(index))
				}
				d.add("", group.Tok.String(), name.Name, rest)
			}
		}
	}
}

func (d declarations) addType(spec *ast.TypeSpec) {
	name := spec.Name.Name
	rest := typeParameters(spec.TypeParams)
	if spec.Assign.IsValid() {
		rest += " ="
	}
	switch underlying := spec.Type.(type) {
	case *ast.StructType:
		d.add("", "type", name, rest+" struct")
		d.addFields(name, "field", underlying.Fields)
	case *ast.InterfaceType:
		d.add("", "type", name, rest+" interface")
		d.addFields(name, "method", underlying.Methods)
	default:
		d.add("", "type", name, rest+" "+source(underlying))
	}
}

func (d declarations) addFields(owner, kind string, fields *ast.FieldList) {
	for _, field := range fields.List {
		rest := " " + source(field.Type)
		if field.Tag != nil {
			rest += " " + field.Tag.Value
		}
		if field.Names == nil {
			d.add(owner, "embedded", typeName(field.Type), rest)
		} else if kind == "method" {
			rest = strings.TrimPrefix(rest, " func")
		}
		for _, name := range field.Names {
			d.add(owner, kind, name.Name, rest)
		}
	}
}

// typeName is T for *pkg.T[X].
func typeName(expr ast.Expr) string {
	name, _, _ := strings.Cut(source(expr), "[")
	return name[strings.LastIndexAny(name, "*.")+1:]
}

func signature(f *ast.FuncType) string {
	return typeParameters(f.TypeParams) + strings.TrimPrefix(source(f), "func")
}

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var parameters []string
	for _, field := range list.List {
		for _, name := range field.Names {
			parameters = append(parameters, name.Name+" "+source(field.Type))
		}
	}
	return "[" + strings.Join(parameters, ", ") + "]"
}

// source prints on one line, without the names of parameters, which promise nothing.
func source(expr ast.Expr) string {
	ast.Inspect(expr, func(node ast.Node) bool {
		if f, ok := node.(*ast.FuncType); ok {
			f.Params = unnamed(f.Params)
			f.Results = unnamed(f.Results)
		}
		return true
	})
	return types.ExprString(expr)
}

func unnamed(list *ast.FieldList) *ast.FieldList {
	bare := &ast.FieldList{}
	if list != nil {
		for _, field := range list.List {
			for range max(len(field.Names), 1) {
				bare.List = append(bare.List, &ast.Field{Type: field.Type})
			}
		}
	}
	return bare
}
