package command

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// This file has questions about Kong's model of the tree. A node of that model is the
// root, a group or a command, and has nothing to do with the nodes of a cluster.

// pathOf returns the words that lead to a node.
func pathOf(node *kong.Node) []string {
	if node.Parent == nil {
		return nil
	}
	return append(pathOf(node.Parent), node.Name)
}

// nameOf returns a node's words, such as "node select".
func nameOf(node *kong.Node) string {
	return strings.Join(pathOf(node), " ")
}

// commandLine returns a node's words after the program's name, such as "clusterctl node select".
func commandLine(node *kong.Node) string {
	return strings.TrimSpace("clusterctl " + nameOf(node))
}

// commandOf returns a pointer to the struct of a node's flags, which has one of the shapes.
func commandOf(node *kong.Node) any {
	return node.Target.Addr().Interface()
}

// isGroup reports whether a node is the root or has commands below it.
func isGroup(node *kong.Node) bool {
	return node.Parent == nil || len(node.Children) > 0
}

// childNamed returns the child that has this name or alias, or nil.
func childNamed(node *kong.Node, word string) *kong.Node {
	for _, child := range node.Children {
		if child.Name == word || slices.Contains(child.Aliases, word) {
			return child
		}
	}
	return nil
}

// visible returns the nodes that are not hidden.
func visible(nodes []*kong.Node) []*kong.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *kong.Node) bool { return node.Hidden })
}

// hasArgument reports whether a command has an argument of that name.
func hasArgument(node *kong.Node, name string) bool {
	return slices.ContainsFunc(node.Positional, func(argument *kong.Positional) bool { return argument.Name == name })
}

// listArgument returns a command's last argument if that takes many words, or else nil.
func listArgument(node *kong.Node) *kong.Positional {
	last := len(node.Positional) - 1
	if last < 0 || !node.Positional[last].IsSlice() {
		return nil
	}
	return node.Positional[last]
}

// flagIn finds the flag of --name, --name=value, -n, -nvalue or -yn, and reports whether
// a value is attached. Of several letters it finds the first that takes a value.
func flagIn(node *kong.Node, word string) (flag *kong.Flag, value string, attached bool) {
	flags := slices.Concat(node.AllFlags(false)...)
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, value, attached := strings.Cut(long, "=")
		i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Name == name })
		if i < 0 {
			return nil, "", false
		}
		return flags[i], value, attached
	}
	for at := 1; at < len(word); at++ {
		i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Short == rune(word[at]) })
		if i >= 0 && !flags[i].IsBool() {
			rest := word[at+1:]
			return flags[i], rest, rest != ""
		}
	}
	return nil, "", false
}

// inputName names a flag with its dashes and an argument in upper case, which tells --set from SET.
func inputName(value *kong.Value) string {
	if value.Flag != nil {
		return "--" + value.Name
	}
	return strings.ToUpper(value.Name)
}

// flagsOf returns a node's flags, and then those of its groups. Only the root has the global ones.
func flagsOf(node *kong.Node) []*kong.Flag {
	if node.Parent == nil || node.Parent.Parent == nil {
		return node.Flags
	}
	return slices.Concat(node.Flags, flagsOf(node.Parent))
}
