// Package cinc reads and writes the solo configuration of cinc on a node, and starts the client.
//
// A configuration is either Ruby, as in solo.rb, or a file with two shell variables. Nodes may
// differ in this, so every operation first finds the node's own file.
package cinc

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/textfile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Client is cinc as it is installed on the nodes.
type Client struct {
	Runner transport.Runner
	// Timeout bounds each read, and the wait for a write. Zero is no timeout.
	Timeout    time.Duration
	Binary     string
	ConfigPath string
}

// A format is the way in which a solo configuration is written.
type format int

const (
	// rubyFormat is the client's own, as in solo.rb.
	rubyFormat format = iota
	// variablesFormat is that of /etc/cinc/solo, with two shell variables. The client cannot read
	// it, so the values go on its command line.
	variablesFormat
)

// A configFile is the solo configuration of one node. It may not exist yet.
type configFile struct {
	path   string
	format format
	// mode and text are set only for an existing file in variablesFormat.
	mode string
	text string
}

// variablesPath is where a node may have its configuration in variablesFormat.
func (c Client) variablesPath() string { return strings.TrimSuffix(c.ConfigPath, ".rb") }

// expectedFormat is the format of a configuration that does not exist yet.
func (c Client) expectedFormat() format {
	if path.Base(c.ConfigPath) == "solo" {
		return variablesFormat
	}
	return rubyFormat
}

// findScript prints nothing if $1 is Ruby by its name and exists, or if neither $1 nor $2 exists.
// Otherwise it prints the mode of $2 on a line, and then its content.
const findScript = `if [ "$1" != "$2" ] && [ -e "$1" ]; then exit 0; fi
if [ -f "$2" ]; then stat -c %a "$(readlink -f "$2")" && cat "$2"; fi`

// find says which file configures a node. It is ConfigPath, unless that is an absent NAME.rb and
// NAME has the variables. The content of a file that is not named .rb decides its format.
func (c Client) find(ctx context.Context, target transport.Target) (configFile, error) {
	out, err := c.readText(ctx, target, transport.Script(findScript, c.ConfigPath, c.variablesPath()))
	if err != nil {
		return configFile{}, err
	}
	mode, text, _ := strings.Cut(out, "\n")
	switch {
	case variableLine.MatchString(text):
		return configFile{path: c.variablesPath(), format: variablesFormat, mode: mode, text: text}, nil
	case rubySetting.MatchString(text):
		return configFile{path: c.ConfigPath, format: rubyFormat}, nil
	}
	return configFile{path: c.ConfigPath, format: c.expectedFormat()}, nil
}

// Read returns the configuration of a node, without the secret parts of its URL.
// A node that has no configuration gets the zero Config.
func (c Client) Read(ctx context.Context, target transport.Target) (Config, error) {
	file, err := c.find(ctx, target)
	if err != nil {
		return Config{}, err
	}
	var config Config
	if file.text != "" {
		config, err = file.variables()
	} else {
		config, err = c.readRuby(ctx, target)
	}
	config.URL = hideURL(config.URL)
	return config, err
}

// readText runs a command that prints a file, and returns the file as plain UTF-8.
func (c Client) readText(ctx context.Context, target transport.Target, cat transport.Command) (string, error) {
	cat.Timeout = c.Timeout
	out, err := transport.Output(ctx, c.Runner, target, "cat", cat)
	return textfile.Clean(string(out)), err
}

// ShellArgv returns the command line of the client's interactive shell.
func (c Client) ShellArgv() []string {
	dir, name := path.Split(c.Binary)
	product, _, _ := strings.Cut(name, "-")
	argv := []string{dir + product + "-shell", "--solo"}
	if c.expectedFormat() == variablesFormat { // the shell would read that file as Ruby
		return argv
	}
	return append(argv, "--config", c.ConfigPath)
}
