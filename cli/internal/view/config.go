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
	// Source is the file, or with no line the variable or flag.
	Source string `json:"source,omitempty"`
	Line   int    `json:"line,omitempty"`
}

func (v SettingValue) text() string {
	var text string
	if json.Unmarshal(v.Value, &text) == nil && text != "" {
		return text
	}
	return strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(string(v.Value))
}

func (v SettingValue) place() string {
	if v.Line == 0 {
		return v.Source
	}
	return fmt.Sprintf("%s:%d", v.Source, v.Line)
}

func (v SettingValue) origin() string { return strings.TrimSuffix(v.Layer+", "+v.place(), ", ") }

func newSettings(settings []cluster.Setting) []Setting {
	rows := make([]Setting, len(settings))
	for i, s := range settings {
		rows[i] = Setting{Path: s.Path, Description: s.Description}
		for rank, v := range s.Values {
			if value := (SettingValue{
				Value:  v.JSON,
				Layer:  string(v.Layer),
				Source: v.Source,
				Line:   v.Line,
			}); rank == 0 {
				rows[i].SettingValue = value
			} else {
				rows[i].Overrides = append(rows[i].Overrides, value)
			}
		}
	}
	return rows
}

// Settings is the result of config view --show-sources.
func Settings(settings []cluster.Setting) render.Result {
	rows := newSettings(settings)
	table := render.NewTable("PATH", "VALUE", "LAYER", "SOURCE")
	for _, s := range rows {
		table.Add(s.Path, s.text(), s.Layer, s.place())
	}
	return render.Result{Value: rows, Table: table}
}

// Explanation is the result of config explain.
func Explanation(settings []cluster.Setting) render.Result {
	rows := newSettings(settings)
	return render.Result{
		Value: rows,
		Text: func(p *render.Printer) {
			for i, s := range rows {
				if i > 0 {
					p.Line("")
				}
				p.Line("# " + s.Description)
				if s.Value == nil {
					p.Linef("%s is not set", s.Path)
					continue
				}
				p.Linef("%s: %s", s.Path, s.text())
				p.Linef("  from %s", s.origin())
				for _, lower := range s.Overrides {
					p.Linef("  overrides %s from %s", lower.text(), lower.origin())
				}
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

// Contexts is the result of config contexts.
func Contexts(contexts []cluster.Context) render.Result {
	rows := make([]Context, len(contexts))
	table := render.NewTable("NAME", "CLUSTER", "USER?", "CURRENT")
	for i, c := range contexts {
		var mark string
		rows[i] = Context(c)
		if c.Current {
			mark = "*"
		}
		table.Add(c.Name, c.Cluster, c.User, mark)
	}
	return render.Result{Value: rows, Table: table}
}

// ContextSwitched is the result of config use-context, which wrote no file if it failed.
func ContextSwitched(name, file string) render.Result {
	if file == "" {
		return render.Result{}
	}
	value := struct {
		Context string `json:"context"`
		File    string `json:"file"`
	}{name, file}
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
	}{true, s.Files, s.Documents, s.Contexts}
	return render.Result{
		Value: value,
		Text: func(p *render.Printer) {
			p.Linef("valid: %s in %s, %s", Count(s.Documents, "document"), Count(len(s.Files), "file"), Count(len(s.Contexts), "context"))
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
			p.Copy(p.Line, "", strings.NewReader(inventory.YAML))
		},
	}
}
