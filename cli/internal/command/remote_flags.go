package command

import (
	"strings"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// remoteCommand is embedded by commands that take the words after --.
type remoteCommand struct {
	argv   []string
	dashes bool // the command line has a --
}

func (r *remoteCommand) setRemote(argv []string) {
	r.argv = argv
	r.dashes = true
}

// setAndCommand is embedded by commands that run a command or a script on nodes.
type setAndCommand struct {
	Words []string `arg:"" optional:"" name:"set" help:"The nodes, unless -n gives them"`
	remoteCommand
	Script nonBlank `placeholder:"TEXT" help:"Run this shell script instead of a command"`
	File   nonBlank `placeholder:"FILE" help:"Run this local script by its #! line, with the words after -- as its arguments"`

	file shellcmd.File // read by checkCommand
}

// checkCommand refuses a command line that does not have one node set and one command or script.
// It reads the script of --file.
func (c *setAndCommand) checkCommand(s *session) error {
	lacksCommand := !c.dashes && c.Script == "" && c.File == ""
	switch {
	case lacksCommand || len(c.Words) > 1:
		return usagef("put the command after --, and one node set before it: clusterctl %s -n SET -- COMMAND", s.name())
	case len(c.Words) > 0 && len(s.Nodes) > 0:
		return usagef("%q stands before -- although -n gives the nodes; put the whole command after --", c.Words[0])
	case c.Script != "" && len(c.argv) > 0:
		return usagef("give either --script or a command after --")
	case c.Script != "" && c.File != "":
		return usagef("give either --script or --file")
	case c.Script == "" && c.File == "" && len(c.argv) == 0:
		return usagef("no command follows --")
	case c.File != "":
		var err error
		c.file, err = cluster.ReadScriptFile(string(c.File), c.argv...)
		return err
	}
	return nil
}

// notePlaceholders points out words that do not fit to whether --template is given.
func (s *session) notePlaceholders(words []string, isTemplate bool) {
	keys := shellcmd.Placeholders(strings.Join(words, " "))
	switch {
	case !isTemplate && len(keys) > 0:
		s.note("{%s} is passed as it is; to fill it in for each node, give --template", keys[0])
	case isTemplate && len(keys) == 0:
		s.note("--template finds nothing to fill in; it knows {name}, {host}, {address}, {bmc}, {rack}, {index} and {attr.NAME}")
	}
}

// nodeSet returns the argument that names the nodes, or nil if there is none.
func (c *setAndCommand) nodeSet() *string {
	if len(c.Words) == 0 {
		return nil
	}
	return &c.Words[0]
}

// words returns the command, or the sh command that runs the script or the file.
func (c *setAndCommand) words() []string {
	switch {
	case c.Script != "":
		return transport.Script(string(c.Script)).Argv
	case c.File != "":
		return c.file.Argv()
	}
	return c.argv
}
