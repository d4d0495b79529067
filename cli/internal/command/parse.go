package command

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// grammar builds the tree, with the nouns that want says yes to.
func grammar(g *globals, want func(noun string) bool) *kong.Kong {
	options := append(mappers(),
		kong.Name("clusterctl"),
		kong.Description("Select nodes, run commands on thousands at once, and look after a cluster."),
		kong.NoDefaultHelp(),
		kong.Writers(io.Discard, io.Discard),
	)
	for _, n := range nouns {
		if want(n.name) {
			options = append(options, kong.DynamicCommand(n.name, n.help, "", n.command()))
		}
	}
	return kong.Must(g, options...)
}

func everyNoun(string) bool { return true }

// nounsAmong wants only the nouns that a line has. Building the whole tree would take
// longer than most local commands do.
func nounsAmong(words []string) func(noun string) bool {
	return func(noun string) bool { return slices.Contains(words, noun) }
}

// fullTree returns the model of all commands.
func fullTree() *kong.Node { return grammar(&globals{}, everyNoun).Model.Node }

// An invocation is a parsed command line.
type invocation struct {
	globals
	// node is the command, or the group that the line stops at.
	node *kong.Node
	// given are the flags and arguments that the line has.
	given []*kong.Value
}

func (in *invocation) command() any { return commandOf(in.node) }

// A remoteTaker is a command that takes the words after -- as a command to run elsewhere.
type remoteTaker interface{ setRemote(argv []string) }

// parse reads a command line. Even with an error, the invocation says how far the line
// was understood. The line is cut at -- here, as Kong cannot tell the words on its two
// sides apart.
func parse(args []string) (*invocation, error) {
	dashes := slices.Index(args, "--")
	if dashes < 0 {
		return parseWords(args)
	}
	in, err := parseWords(args[:dashes])
	if remote, ok := in.command().(remoteTaker); ok {
		remote.setRemote(args[dashes+1:])
		return in, err
	}
	return parseWords(args)
}

// parseWords tries the quick way first, and after a failure the more thorough ones.
func parseWords(args []string) (*invocation, error) {
	args = splitShortFlags(args)
	if slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	in, err := parseWith(args, nounsAmong(args))
	if err != nil || in.node.Parent == nil {
		in, err = parseWith(args, everyNoun)
	}
	if err != nil && listArgument(in.node) != nil {
		return parseWith(flagsLast(in.node, args), everyNoun)
	}
	return in, err
}

// splitShortFlags turns -o=json into -o json, where Kong would keep the sign.
func splitShortFlags(args []string) []string {
	var words []string
	for i, arg := range args {
		if arg == "--" {
			return append(words, args[i:]...)
		}
		flag, value, hasSign := strings.Cut(arg, "=")
		if hasSign && slices.Contains([]string{"-n", "-o", "-u", "-x"}, flag) {
			words = append(words, flag, value)
		} else {
			words = append(words, arg)
		}
	}
	return words
}

func looksLikeFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// flagsLast moves the flags to the end of the line. That lets them stand within a list
// of arguments, which Kong ends at the first flag.
func flagsLast(node *kong.Node, args []string) []string {
	var words, flags []string
	for i := 0; i < len(args); i++ {
		word := args[i]
		if word == "--" {
			return args
		}
		if !looksLikeFlag(word) {
			words = append(words, word)
			continue
		}
		flags = append(flags, word)
		flag, _, attached := flagIn(node, word)
		takesNextWord := flag != nil && !attached && !flag.IsBool()
		if takesNextWord && i+1 < len(args) {
			i++
			flags = append(flags, args[i])
		}
	}
	return append(words, flags...)
}

// parseWith has Kong read the line, with a tree of the nouns that want says yes to.
func parseWith(args []string, want func(noun string) bool) (*invocation, error) {
	in := &invocation{}
	parser := grammar(&in.globals, want)
	in.node = parser.Model.Node
	parsed, err := parser.Parse(args)
	if failure, ok := errors.AsType[*kong.ParseError](err); ok {
		parsed = failure.Context
	}
	if parsed == nil {
		return in, fault.Wrap(fault.Usage, err)
	}
	in.follow(parsed.Path)

	// Kong sets parsed.Error for a word that it cannot place, and only err for what is missing.
	switch {
	case parsed.Error != nil && isGroup(in.node):
		return in, unknownBelow(in.node, args, parsed.Error)
	case parsed.Error == nil && (in.Help || isGroup(in.node)):
		return in, nil // what is missing does not matter to the help
	case err != nil:
		return in, usagef("%w; see: %s --help", forClushUsers(err, in.node), commandLine(in.node))
	}
	return in, in.check()
}

// follow records the command, flags and arguments that Kong has found.
func (in *invocation) follow(path []*kong.Path) {
	for _, step := range path {
		switch {
		case step.Command != nil:
			in.node = step.Command
		case step.Flag != nil:
			in.given = append(in.given, step.Flag.Value)
			if step.Flag.Name == "help" { // after an error Kong has not filled in the flags
				in.Help = true
			}
		case step.Positional != nil:
			in.given = append(in.given, step.Positional)
		}
	}
}

// unknownBelow words Kong's error for a line that stops at a group. If the error is
// about one of the words, that word was meant for a command.
func unknownBelow(group *kong.Node, args []string, err error) error {
	for _, word := range args {
		rest, isAboutWord := strings.CutPrefix(err.Error(), "unexpected argument "+word)
		if isAboutWord && (rest == "" || rest[0] == ',') {
			return unknownCommand(group, word)
		}
	}
	return usagef("%w; see: %s --help", err, commandLine(group))
}

// clushFlags are what we have in place of the letters of clush and pdsh.
var clushFlags = map[string]string{
	"w": "-n SET",
	"a": "-n '@*'",
	"g": "-n @GROUP",
	"l": "-u USER",
	"f": "--fanout N",
	"t": "--set ssh.connectTimeout=D",
	"c": "clusterctl copy",
}

// forClushUsers replaces Kong's advice on an unknown letter, which is to try all the others.
func forClushUsers(err error, node *kong.Node) error {
	rest, isUnknownFlag := strings.CutPrefix(err.Error(), "unknown flag -")
	letter, _, _ := strings.Cut(rest, ",")
	if !isUnknownFlag || len(letter) != 1 {
		return err
	}
	isLikeClush := node.Name == "exec" || (node.Name == "copy" && letter != "c")
	if ours := clushFlags[letter]; ours != "" && isLikeClush {
		return fmt.Errorf("unknown flag -%s; in place of that of clush, write %s", letter, ours)
	}
	return fmt.Errorf("unknown flag -%s", letter)
}
