package view

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// Setting is the JSON of one value of the configuration. It is null if not set.
type Setting struct {
	Path string `json:"path"`
	SettingValue
	Description string         `json:"description"`
	Overrides   []SettingValue `json:"overrides"`
}

// SettingValue is the JSON of what one layer says.
type SettingValue struct {
	Value json.RawMessage `json:"value"`
	Layer string          `json:"layer,omitempty"`
	// Source is the file that has the value. If Line is zero, it is a variable or a flag.
	Source string `json:"source,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// htmlUnescaper undoes the escapes that package json applies for the sake of HTML.
var htmlUnescaper = strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">")

// text returns a string without its quotes, and any other value as JSON.
func (v SettingValue) text() string {
	var text string
	err := json.Unmarshal(v.Value, &text)
	if err == nil && text != "" {
		return text
	}
	return htmlUnescaper.Replace(string(v.Value))
}

// place returns FILE:LINE, or the variable or flag.
func (v SettingValue) place() string {
	if v.Line == 0 {
		return v.Source
	}
	return fmt.Sprintf("%s:%d", v.Source, v.Line)
}

// origin returns the layer, and the place if there is one.
func (v SettingValue) origin() string {
	if v.place() == "" {
		return v.Layer
	}
	return v.Layer + ", " + v.place()
}

func newSetting(s cluster.Setting) Setting {
	setting := Setting{Path: s.Path, Description: s.Description}
	// The first value is in effect, and overrides the others.
	for i, v := range s.Values {
		value := SettingValue{Value: v.JSON, Layer: string(v.Layer), Source: v.Source, Line: v.Line}
		if i == 0 {
			setting.SettingValue = value
		} else {
			setting.Overrides = append(setting.Overrides, value)
		}
	}
	return setting
}

func (s Setting) cells(row *render.Row) {
	row.Cell("PATH", s.Path)
	row.Cell("VALUE", s.text())
	row.Cell("LAYER", s.Layer)
	row.Cell("SOURCE", s.place())
}

// explain writes what the setting means, its value, and where the value comes from.
func (s Setting) explain(p *render.Printer) {
	p.Line("# " + s.Description)
	if s.Value == nil {
		p.Linef("%s is not set", s.Path)
		return
	}
	p.Linef("%s: %s", s.Path, s.text())
	p.Linef("  from %s", s.origin())
	for _, lower := range s.Overrides {
		p.Linef("  overrides %s from %s", lower.text(), lower.origin())
	}
}

// Settings is the result of config view --show-sources.
func Settings(settings []cluster.Setting) render.Result {
	return list(convert(settings, newSetting))
}

// Explanation is the result of config explain.
func Explanation(settings []cluster.Setting) render.Result {
	rows := convert(settings, newSetting)
	return render.Result{
		Value: rows,
		Text: func(p *render.Printer) {
			for i, s := range rows {
				if i > 0 {
					p.Line("")
				}
				s.explain(p)
			}
		},
	}
}

// Context is the JSON of a context.
type Context struct {
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	User    string `json:"user"`
	Current bool   `json:"current"`
}

func (c Context) cells(row *render.Row) {
	row.Cell("NAME", c.Name)
	row.Cell("CLUSTER", c.Cluster)
	row.Cell("USER?", c.User)
	row.Cell("CURRENT", textIf(c.Current, "*"))
}

// Contexts is the result of config contexts.
func Contexts(contexts []cluster.Context) render.Result {
	rows := convert(contexts, func(c cluster.Context) Context { return Context(c) })
	return list(rows)
}

// ContextSwitched is the result of config use-context. If the command failed, file is
// empty and the result shows nothing.
func ContextSwitched(name, file string) render.Result {
	if file == "" {
		return render.Result{}
	}
	value := struct {
		Context string `json:"context"`
		File    string `json:"file"`
	}{Context: name, File: file}
	return render.Result{
		Value: value,
		Text:  func(p *render.Printer) { p.Linef("the context is now %s (%s)", name, file) },
	}
}

// StarterFiles is the result of config init.
func StarterFiles(files []string) render.Result {
	if len(files) == 0 {
		return render.Result{}
	}
	return render.Result{
		Value: files,
		Text: func(p *render.Printer) {
			for _, file := range files {
				p.Line("wrote " + file)
			}
			p.ErrLine("clusterctl: next, list your nodes in inventory.yaml, and run: clusterctl doctor --remote")
		},
	}
}

// Validation is the result of a configuration that has no problem.
func Validation(s cluster.Summary) render.Result {
	value := struct {
		Valid     bool     `json:"valid"`
		Files     []string `json:"files"`
		Documents int      `json:"documents"`
		Contexts  []string `json:"contexts"`
	}{Valid: true, Files: s.Files, Documents: s.Documents, Contexts: s.Contexts}
	return render.Result{
		Value: value,
		Text: func(p *render.Printer) {
			documents := Count(s.Documents, "document")
			files := Count(len(s.Files), "file")
			contexts := Count(len(s.Contexts), "context")
			p.Linef("valid: %s in %s, %s", documents, files, contexts)
			if p.Wide {
				for _, file := range s.Files {
					p.Line("  " + file)
				}
			}
		},
	}
}

// Import is the result of config import: a document that can be saved as it is.
func Import(inventory cluster.Import) render.Result {
	return render.Result{
		Value: inventory.JSON,
		Nodes: &inventory.Nodes,
		Text: func(p *render.Printer) {
			p.Copy("", strings.NewReader(inventory.YAML))
		},
	}
}

// Export shows the file of another program.
func Export(export cluster.Export) render.Result {
	return render.Result{
		Value: export,
		Text: func(p *render.Printer) {
			p.Copy("", strings.NewReader(export.Text))
		},
	}
}
