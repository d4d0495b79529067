package command

import (
	"context"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// A completer follows a line that is not finished, which Kong would refuse.
type completer struct {
	*session
	arguments []string
	// waiting is the flag that the next word is the value of.
	waiting *kong.Flag
	dashes  bool
}

func (c *completer) offerFor(ctx context.Context, before []string, word string) offer {
	c.node = grammar(&globals{}, func(noun string) bool { return slices.Contains(before, noun) }).Model.Node
	for _, earlier := range before {
		c.follow(earlier)
	}
	switch {
	case c.waiting != nil:
		return c.offerValue(ctx, c.waiting.Value, word)
	case c.dashes:
		if _, remote := c.command().(interface{ setRemote([]string) }); remote {
			return offer{kind: offerWords}
		}
	case strings.HasPrefix(word, "-"):
		if flag, value, attached := flagIn(c.node, word); attached {
			o := c.offerValue(ctx, flag.Value, value)
			o.lead = strings.TrimSuffix(word, value) + o.lead
			return o
		}
		return c.offerFlags(word)
	}
	positional, n := c.node.Positional, len(c.arguments)
	switch {
	case len(positional) == 0 && n == 0:
		return offerCommands(c.node, word)
	case n < len(positional):
		return c.offerValue(ctx, positional[n], word)
	case len(positional) > 0 && positional[len(positional)-1].IsSlice():
		return c.offerValue(ctx, positional[len(positional)-1], word)
	}
	return offer{kind: offerWords}
}

func (c *completer) follow(word string) {
	switch child := childNamed(c.node, word); {
	case c.waiting != nil:
		c.heed(c.waiting, word)
		c.waiting = nil
	case word == "--":
		c.dashes = true
	case !c.dashes && len(word) > 1 && word[0] == '-':
		if flag, value, attached := flagIn(c.node, word); flag != nil && (attached || flag.IsBool()) {
			c.heed(flag, value)
		} else {
			c.waiting = flag
		}
	case child != nil && len(c.arguments) == 0:
		c.node = child
	default:
		c.arguments = append(c.arguments, word)
	}
}

func childNamed(node *kong.Node, word string) *kong.Node {
	for _, child := range node.Children {
		if child.Name == word || slices.Contains(child.Aliases, word) {
			return child
		}
	}
	return nil
}

// heed takes over the flags that say which configuration is meant.
func (c *completer) heed(flag *kong.Flag, value string) {
	switch flag.Name {
	case "config":
		c.Config = append(c.Config, value)
	case "context":
		c.Context = &value
	case "set":
		c.Set = append(c.Set, value)
	case "demo":
		c.Demo = value != "false"
	}
}

func (o *offer) explain(candidate, help string) {
	o.candidates, o.help[candidate] = append(o.candidates, candidate), help
}

func (c *completer) offerFlags(word string) offer {
	o := offer{kind: offerWords, stem: word, help: map[string]string{}}
	for _, flag := range slices.Concat(c.node.AllFlags(true)...) {
		if o.explain("--"+flag.Name, flag.Help); word == "-"+string(flag.Short) {
			o.explain(word, flag.Help)
		}
	}
	return o
}

func offerCommands(group *kong.Node, word string) offer {
	o := offer{kind: offerWords, stem: word, help: map[string]string{}}
	if group.Parent == nil { // which spares building the whole tree
		for _, n := range nouns {
			o.explain(n.name, n.help)
		}
		return o
	}
	for _, child := range visible(group.Children) {
		o.explain(child.Name, child.Help)
	}
	return o
}
