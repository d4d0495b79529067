package config

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/check"
)

// NodeCheck is a site's own check, or the settings of a built-in one.
type NodeCheck struct {
	Script      string `key:"script" doc:"For sh on the node, and must only read; it passes with exit 0, and its last line is the finding"`
	Nodes       string `key:"nodes" is:"nodes" doc:"The nodes that it is for; all if left out"`
	Remedy      string `key:"remedy" of:"nothing reboot power-cycle inspect" doc:"What is likely to clear a failure; inspect if left out"`
	Description string `key:"description" doc:"For people"`
	Enabled     *bool  `key:"enabled" doc:"Whether it runs; all do unless told otherwise, except nhc"`
}

// NodeFact is a site's own fact.
type NodeFact struct {
	Script string `key:"script" need:"yes" doc:"For sh on the node, and must only read; its last line is the value"`
	Nodes  string `key:"nodes" is:"nodes" doc:"The nodes that it is for; all if left out"`
}

func (c *checker) checkNodeChecks() {
	var builtIn []string
	for _, each := range check.BuiltIn() {
		builtIn = append(builtIn, each.Name)
	}
	for _, name := range sortedKeys(c.Checks) {
		settings := c.Checks[name]
		path := keyPath{"checks", name}
		isBuiltIn := slices.Contains(builtIn, name)
		switch err := check.CheckName(name); {
		case err != nil:
			c.fail(path, "%v", err)
		case isBuiltIn && (settings.Script != "" || settings.Remedy != ""):
			c.fail(path, "%s is built in, and takes no script or remedy; give your own check another name", name)
		case !isBuiltIn && strings.TrimSpace(settings.Script) == "":
			c.fail(path, "script is missing, and no built-in check is named %q%s", name, Suggest(name, builtIn))
		default:
			c.checkScript(append(path, "script"), settings.Script)
		}
	}
	for _, name := range sortedKeys(c.Facts) {
		path := keyPath{"facts", name}
		script := c.Facts[name].Script
		switch err := check.CheckFactName(name); {
		case err != nil:
			c.fail(path, "%v", err)
		case strings.TrimSpace(script) == "" && c.Tree.Get("facts", name, "script") != nil:
			c.fail(append(path, "script"), "must not be empty")
		default:
			c.checkScript(append(path, "script"), script)
		}
	}
}

// checkScript refuses a script that a flag gives. Checks and facts are reads that pass no
// gate, so a flag would be a way to run any command on a protected host.
func (c *checker) checkScript(path keyPath, script string) {
	written := c.Tree.Get(path...)
	switch {
	case written == nil:
	case written.Line == 0:
		c.fail(path, "a script must come from a file of the configuration; to run one of your own, use exec")
	case strings.Contains(script, "\x00"):
		c.fail(path, "a script cannot hold a NUL byte")
	}
}
