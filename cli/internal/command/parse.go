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
	options := append(mappers(), kong.Name("clusterctl"), kong.NoDefaultHelp(), kong.Writers(io.Discard, io.Discard),
		kong.Description("Select nodes, run commands on thousands at once, and look after a cluster."))
	for _, n := range nouns {
		if want(n.name) {
			options = append(options, kong.DynamicCommand(n.name, n.help, "", n.command()))
		}
	}
	return kong.Must(g, options...)
}

func everyNoun(string) bool { return true }

// fullTree is the model of all commands.
func fullTree() *kong.Node { return grammar(&globals{}, everyNoun).Model.Node }

// invocation is a parsed command line.
type invocation struct {
	globals
	node *kong.Node // the command, or the group that the line stops at
	// given are the flags and arguments that the line has.
	given []*kong.Value
}

func (in *invocation) command() any { return in.node.Target.Addr().Interface() }

// pathOf returns the words that lead to a node.
func pathOf(node *kong.Node) []string {
	if node.Parent == nil {
		return nil
	}
	return append(pathOf(node.Parent), node.Name)
}

// parse cuts the line at -- itself, as Kong cannot tell the words on its two sides apart.
func parse(args []string) (*invocation, error) {
	dashes := slices.Index(args, "--")
	if dashes < 0 {
		return parseWords(args)
	}
	in, err := parseWords(args[:dashes])
	if in != nil && in.node.Parent != nil {
		if remote, ok := in.command().(interface{ setRemote([]string) }); ok {
			remote.setRemote(args[dashes+1:])
			return in, err
		}
	}
	return parseWords(args)
}

// splitShortFlags turns -o=json into -o json, where Kong would keep the sign.
func splitShortFlags(args []string) []string {
	var words []string
	for i, arg := range args {
		if arg == "--" {
			return append(words, args[i:]...)
		} else if len(arg) > 2 && arg[0] == '-' && arg[2] == '=' && strings.Contains("noux", arg[1:2]) {
			words = append(words, arg[:2], arg[3:])
		} else {
			words = append(words, arg)
		}
	}
	return words
}

func parseWords(args []string) (*invocation, error) {
	if args = splitShortFlags(args); slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	// Building the whole tree would take longer than most local commands do.
	in, err := parseWith(args, func(noun string) bool { return slices.Contains(args, noun) })
	if err != nil || in.node.Parent == nil {
		in, err = parseWith(args, everyNoun)
	}
	if last := len(in.node.Positional) - 1; err != nil && last >= 0 && in.node.Positional[last].IsSlice() {
		return parseWith(flagsLast(in.node, args), everyNoun)
	}
	return in, err
}

// flagsLast lets flags stand within a list of arguments, which Kong ends at the first flag.
func flagsLast(node *kong.Node, args []string) []string {
	var words, flags []string
	for i := 0; i < len(args); i++ {
		switch word := args[i]; {
		case word == "--":
			return args
		case len(word) < 2 || word[0] != '-':
			words = append(words, word)
		default:
			flags = append(flags, word)
			if flag, _, attached := flagIn(node, word); flag != nil && !attached && !flag.IsBool() && i+1 < len(args) {
				i++
				flags = append(flags, args[i])
			}
		}
	}
	return append(words, flags...)
}

// flagIn finds the flag of --name, --name=value, -n, -nvalue or -yn.
func flagIn(node *kong.Node, word string) (_ *kong.Flag, value string, attached bool) {
	flags := slices.Concat(node.AllFlags(false)...)
	if long, ok := strings.CutPrefix(word, "--"); ok {
		name, value, attached := strings.Cut(long, "=")
		if i := slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == name }); i >= 0 {
			return flags[i], value, attached
		}
		return nil, "", false
	}
	for at := 1; at < len(word); at++ {
		i := slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Short == rune(word[at]) })
		if i >= 0 && !flags[i].IsBool() {
			return flags[i], word[at+1:], at+1 < len(word)
		}
	}
	return nil, "", false
}

func parseWith(args []string, want func(string) bool) (*invocation, error) {
	in := &invocation{}
	parser := grammar(&in.globals, want)
	parsed, err := parser.Parse(args)
	if failure, ok := errors.AsType[*kong.ParseError](err); ok {
		parsed = failure.Context
	}
	if in.node = parser.Model.Node; parsed == nil {
		return in, fault.Wrap(fault.Usage, err)
	}
	for _, step := range parsed.Path {
		if step.Command != nil {
			in.node = step.Command
		} else if step.Flag != nil {
			in.given = append(in.given, step.Flag.Value)
		} else if step.Positional != nil {
			in.given = append(in.given, step.Positional)
		}
		in.Help = in.Help || step.Flag != nil && step.Flag.Name == "help"
	}
	isGroup := len(in.node.Children) > 0 || in.node.Parent == nil
	switch {
	case parsed.Error != nil && isGroup:
		return in, unknownBelow(in.node, args, parsed.Error)
	case parsed.Error == nil && (in.Help || isGroup):
		return in, nil // what is missing does not matter to the help
	case err != nil:
		return in, usagef("%w; see: %s --help", forClushUsers(err, in.node), commandLine(in.node))
	}
	return in, in.check()
}

func commandLine(node *kong.Node) string {
	return strings.Join(append([]string{"clusterctl"}, pathOf(node)...), " ")
}

func unknownBelow(group *kong.Node, args []string, err error) error {
	for _, word := range args {
		if rest, ok := strings.CutPrefix(err.Error(), "unexpected argument "+word); ok && (rest == "" || rest[0] == ',') {
			return unknownCommand(group, word)
		}
	}
	return usagef("%w; see: %s --help", err, commandLine(group))
}

// clushFlags are what we have in place of the letters of clush and pdsh.
var clushFlags = map[string]string{
	"w": "-n SET", "a": "-n '@*'", "g": "-n @GROUP", "l": "-u USER", "f": "--fanout N",
	"t": "--set ssh.connectTimeout=D", "c": "clusterctl copy",
}

// forClushUsers replaces Kong's advice on an unknown letter, which is to try all the others.
func forClushUsers(err error, node *kong.Node) error {
	rest, unknown := strings.CutPrefix(err.Error(), "unknown flag -")
	letter, _, _ := strings.Cut(rest, ",")
	if !unknown || len(letter) != 1 {
		return err
	} else if ours := clushFlags[letter]; ours != "" && (node.Name == "exec" || node.Name == "copy" && letter != "c") {
		return fmt.Errorf("unknown flag -%s; in place of that of clush, write %s", letter, ours)
	}
	return fmt.Errorf("unknown flag -%s", letter)
}
