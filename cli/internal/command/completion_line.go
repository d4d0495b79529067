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
	// arguments are the words so far that are neither commands nor flags.
	arguments []string
	// waiting is the flag that the next word is the value of.
	waiting *kong.Flag
	// afterDashes is set once the line has had --.
	afterDashes bool
}

// offerFor returns the offer for a word, given the words between the program's name and it.
func (c *completer) offerFor(ctx context.Context, before []string, word string) offer {
	c.node = grammar(&globals{}, nounsAmong(before)).Model.Node
	for _, earlier := range before {
		c.follow(earlier)
	}
	_, takesRemote := c.command().(remoteTaker)
	switch {
	case c.waiting != nil:
		return c.offerValue(ctx, c.waiting.Value, word)
	case c.afterDashes && takesRemote:
		return offer{kind: offerWords}
	case !c.afterDashes && strings.HasPrefix(word, "-"):
		return c.offerFlag(ctx, word)
	default:
		return c.offerArgument(ctx, word)
	}
}

// follow takes in one finished word.
func (c *completer) follow(word string) {
	child := childNamed(c.node, word)
	switch {
	case c.waiting != nil:
		c.heed(c.waiting, word)
		c.waiting = nil
	case word == "--":
		c.afterDashes = true
	case !c.afterDashes && looksLikeFlag(word):
		flag, value, attached := flagIn(c.node, word)
		if flag != nil && (attached || flag.IsBool()) {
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

// offerFlag offers the names of flags, or the values of a flag that the word has already.
func (c *completer) offerFlag(ctx context.Context, word string) offer {
	if flag, value, attached := flagIn(c.node, word); attached {
		o := c.offerValue(ctx, flag.Value, value)
		o.lead = strings.TrimSuffix(word, value) + o.lead
		return o
	}
	o := offer{kind: offerWords, stem: word, help: map[string]string{}}
	for _, flag := range slices.Concat(c.node.AllFlags(true)...) {
		o.add("--"+flag.Name, flag.Help)
		if word == "-"+string(flag.Short) {
			o.add(word, flag.Help)
		}
	}
	return o
}

// offerArgument offers the commands of a group, or the values of a command's next argument.
func (c *completer) offerArgument(ctx context.Context, word string) offer {
	given := len(c.arguments)
	if len(c.node.Positional) == 0 && given == 0 {
		return offerCommands(c.node, word)
	}
	if given < len(c.node.Positional) {
		return c.offerValue(ctx, c.node.Positional[given], word)
	}
	if list := listArgument(c.node); list != nil {
		return c.offerValue(ctx, list, word)
	}
	return offer{kind: offerWords}
}

func offerCommands(group *kong.Node, word string) offer {
	o := offer{kind: offerWords, stem: word, help: map[string]string{}}
	if group.Parent == nil { // the list of nouns spares building the whole tree
		for _, n := range nouns {
			o.add(n.name, n.help)
		}
		return o
	}
	for _, child := range visible(group.Children) {
		o.add(child.Name, child.Help)
	}
	return o
}

// add adds a candidate with its explanation.
func (o *offer) add(candidate, help string) {
	o.candidates = append(o.candidates, candidate)
	o.help[candidate] = help
}
