package provision

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A soloFormat is the way in which a node's solo configuration is written.
type soloFormat int

const (
	// rubyFormat is the client's own, as in solo.rb.
	rubyFormat soloFormat = iota
	// variablesFormat is that of /etc/cinc/solo, with two shell variables. The client cannot read
	// it, so the values go on its command line.
	variablesFormat
)

const (
	urlVariable     = "CHEF_RECIPE_URL"
	runListVariable = "CHEF_RUN_LIST"
)

var (
	variableLine = regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?(` + urlVariable + `|` + runListVariable + `)=(.*)$`)
	rubySetting  = regexp.MustCompile(`(?m)^\s*(\w+)[ \t(=]+(?:'((?:[^'\\]|\\.)*)'|"([^"]*)")`)
	// Within single quotes Ruby interpolates nothing.
	rubyQuoter   = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	rubyUnquoter = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
)

// A soloFile is the solo configuration of one node. It may not exist yet.
type soloFile struct {
	path   string
	format soloFormat
	// mode and text are those of an existing file in variablesFormat.
	mode, text string
}

// findScript prints nothing if $1 is Ruby by its name and exists, or if neither $1 nor $2 exists.
// Otherwise it prints the mode of $2 on a line, and then its content.
const findScript = `if [ "$1" != "$2" ] && [ -e "$1" ]; then exit 0; fi
if [ -f "$2" ]; then stat -c %a "$(readlink -f "$2")" && cat "$2"; fi`

// variablesPath is where a node may have its configuration in variablesFormat.
func (c *Cinc) variablesPath() string { return strings.TrimSuffix(c.configPath(), ".rb") }

// expectedFormat is the format of a configuration that does not exist yet.
func (c *Cinc) expectedFormat() soloFormat {
	if path.Base(c.configPath()) == "solo" {
		return variablesFormat
	}
	return rubyFormat
}

// find says which file configures a node. It is ConfigPath, unless that is an absent NAME.rb and
// NAME has the variables. The content of a file that is not named .rb decides its format.
func (c *Cinc) find(ctx context.Context, target transport.Target) (soloFile, error) {
	out, err := c.read(ctx, target, transport.Script(findScript, c.configPath(), c.variablesPath()))
	if err != nil {
		return soloFile{}, err
	}
	mode, text, _ := strings.Cut(out, "\n")
	switch {
	case variableLine.MatchString(text):
		return soloFile{path: c.variablesPath(), format: variablesFormat, mode: mode, text: text}, nil
	case rubySetting.MatchString(text):
		return soloFile{path: c.configPath(), format: rubyFormat}, nil
	}
	return soloFile{path: c.configPath(), format: c.expectedFormat()}, nil
}

// variables returns the configuration in a file of variablesFormat. The file is never run. As in a
// shell, the last assignment counts.
func (f soloFile) variables() (Solo, error) {
	assigned := map[string]string{}
	for _, found := range variableLine.FindAllStringSubmatch(f.text, -1) {
		assigned[found[2]] = found[3]
	}
	values := map[string]string{}
	for _, name := range []string{urlVariable, runListVariable} {
		value, isPlain := plainValue(assigned[name])
		if !isPlain {
			return Solo{}, fmt.Errorf("%s in %s is not a plain value, and the file is never run; write it anew with clusterctl cinc config",
				name, f.path)
		}
		values[name] = value
	}
	s := Solo{URL: values[urlVariable]}
	for item := range strings.FieldsFuncSeq(values[runListVariable], func(r rune) bool {
		return r == ',' || unicode.IsSpace(r)
	}) {
		s.RunList = append(s.RunList, item)
	}
	return s, nil
}

// plainValue removes the quotes and the comment from what follows the = of an assignment. It
// reports false for text that only a shell could evaluate.
func plainValue(text string) (string, bool) {
	if !strings.ContainsAny(text, "'\"\\$`") { // such as a URL with a bare &
		value, _, _ := strings.Cut(strings.ReplaceAll(text, "\t", " "), " #")
		return strings.TrimSpace(value), true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader("value="+text), "")
	if err != nil || len(file.Stmts) != 1 {
		return "", false
	}
	call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) != 1 || len(call.Args) > 0 {
		return "", false
	}
	word := call.Assigns[0].Value
	if word == nil {
		return "", call.Assigns[0].Array == nil
	}
	isPlain := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			isPlain = false
		}
		return isPlain
	})
	if !isPlain {
		return "", false
	}
	fields, err := expand.Fields(nil, word)
	return strings.Join(fields, ""), err == nil && len(fields) <= 1
}

// withVariables returns the text of a file of variablesFormat with a new configuration. Its other
// lines stay as they are.
func (f soloFile) withVariables(s Solo) string {
	values := map[string]string{urlVariable: s.URL, runListVariable: strings.Join(s.RunList, ",")}
	written := map[string]bool{}
	assign := func(name string) string {
		written[name] = true
		return name + "=" + transport.Quote(values[name])
	}
	text := variableLine.ReplaceAllStringFunc(f.text, func(line string) string {
		found := variableLine.FindStringSubmatch(line)
		return found[1] + assign(found[2])
	})
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	for _, name := range []string{urlVariable, runListVariable} {
		if !written[name] {
			text += assign(name) + "\n"
		}
	}
	return text
}

// attributesPath is the file with the run list, beside a configuration in Ruby.
func (c *Cinc) attributesPath() string { return strings.TrimSuffix(c.configPath(), ".rb") + ".json" }

type attributes struct {
	RunList []string `json:"run_list"`
}

// ruby returns the text of a configuration in Ruby, and that of its attributes file if it has one.
func (c *Cinc) ruby(s Solo) (config string, list []byte) {
	config = fmt.Sprintf("# Written by clusterctl cinc config.\nrecipe_url '%s'\n", rubyQuoter.Replace(s.URL))
	if len(s.RunList) > 0 {
		list, _ = json.Marshal(attributes{s.RunList}) // strings cannot fail
		config += fmt.Sprintf("json_attribs '%s'\n", rubyQuoter.Replace(c.attributesPath()))
	}
	return config, list
}

// readRuby reads a configuration in Ruby, and the run list in the file that it names.
func (c *Cinc) readRuby(ctx context.Context, target transport.Target) (Solo, error) {
	// A file in a directory that cannot be entered is not known to be missing.
	const ifThere = `if [ -e "$1" ] || { [ -e "${1%/*}/" ] && [ ! -x "${1%/*}/" ]; }; then cat "$1"; fi`
	config, err := c.read(ctx, target, transport.Script(ifThere, c.configPath()))
	if err != nil {
		return Solo{}, err
	}
	settings := map[string]string{}
	for _, found := range rubySetting.FindAllStringSubmatch(config, -1) {
		settings[found[1]] = rubyUnquoter.Replace(found[2]) + found[3]
	}
	s := Solo{URL: settings["recipe_url"]}
	file := settings["json_attribs"]
	if !path.IsAbs(file) {
		return s, nil
	}
	text, err := c.read(ctx, target, transport.Command{Argv: []string{"cat", file}})
	if err != nil {
		return s, err
	}
	var a attributes
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		return s, fmt.Errorf("%s: %w", file, err)
	}
	s.RunList = a.RunList
	return s, nil
}
