package cinc

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// rubySetting matches a setting with a plain quoted value. Its groups are the name, the value in
// single quotes and the value in double quotes.
var rubySetting = regexp.MustCompile(`(?m)^\s*(\w+)[ \t(=]+(?:'((?:[^'\\]|\\.)*)'|"([^"]*)")`)

// Values are written in single quotes, within which Ruby interpolates nothing.
var (
	rubyQuoter   = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	rubyUnquoter = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
)

// nodeAttributes are the content of the attributes file.
type nodeAttributes struct {
	RunList []string `json:"run_list"`
}

// attributesPath is the file with the run list, beside a configuration in Ruby.
func (c Client) attributesPath() string { return strings.TrimSuffix(c.ConfigPath, ".rb") + ".json" }

// rubyFiles returns the text of a configuration in Ruby, and that of its attributes file.
// Without a run list there are no attributes.
func (c Client) rubyFiles(config Config) (text string, attributes []byte) {
	text = fmt.Sprintf("# Written by clusterctl cinc config.\nrecipe_url '%s'\n", rubyQuoter.Replace(config.URL))
	if len(config.RunList) == 0 {
		return text, nil
	}
	text += fmt.Sprintf("json_attribs '%s'\n", rubyQuoter.Replace(c.attributesPath()))
	attributes, _ = json.Marshal(nodeAttributes{RunList: config.RunList}) // strings cannot fail
	return text, attributes
}

// catIfThereScript prints the file $1, or nothing if the file is missing. It fails for a file in a
// directory that cannot be entered, since that file is not known to be missing.
const catIfThereScript = `if [ -e "$1" ] || { [ -e "${1%/*}/" ] && [ ! -x "${1%/*}/" ]; }; then cat "$1"; fi`

// readRuby reads a configuration in Ruby, and the run list in the file that it names.
func (c Client) readRuby(ctx context.Context, target transport.Target) (Config, error) {
	text, err := c.readText(ctx, target, transport.Script(catIfThereScript, c.ConfigPath))
	if err != nil {
		return Config{}, err
	}
	settings := rubySettings(text)
	config := Config{URL: settings["recipe_url"]}
	if attributesPath := settings["json_attribs"]; path.IsAbs(attributesPath) {
		config.RunList, err = c.readRunList(ctx, target, attributesPath)
	}
	return config, err
}

// rubySettings returns the settings that have a plain quoted value. The last of a name counts.
func rubySettings(text string) map[string]string {
	settings := map[string]string{}
	for _, match := range rubySetting.FindAllStringSubmatch(text, -1) {
		name := match[1]
		singleQuoted := match[2]
		doubleQuoted := match[3]
		settings[name] = rubyUnquoter.Replace(singleQuoted) + doubleQuoted // one of the two is empty
	}
	return settings
}

func (c Client) readRunList(ctx context.Context, target transport.Target, attributesPath string) ([]string, error) {
	text, err := c.readText(ctx, target, transport.Command{Argv: []string{"cat", attributesPath}})
	if err != nil {
		return nil, err
	}
	var attributes nodeAttributes
	if err := json.Unmarshal([]byte(text), &attributes); err != nil {
		return nil, fmt.Errorf("%s: %w", attributesPath, err)
	}
	return attributes.RunList, nil
}
